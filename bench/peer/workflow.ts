import { proxyActivities } from '@temporalio/workflow';

const { execute } = proxyActivities<{ execute(command: string): Promise<string> }>({ startToCloseTimeout: '6m' });

export const scheduled = (command: string) => execute(command);
