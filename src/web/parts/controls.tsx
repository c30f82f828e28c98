import type { VNode } from 'preact';
import type { Automation } from '../../model/automation';
import { path, request } from '../api';
import { Action } from './action';

export function PauseButton({ automation: { id, paused } }: { automation: Automation }): VNode {
  const verb = paused ? 'Resume' : 'Pause';
  async function toggle(): Promise<string> {
    const { going } = await request<'automations.pause'>(
      path`/automations/${id}/${paused ? 'activate' : 'deactivate'}`,
      'POST',
    );
    if (paused) return `${id} is resumed.`;
    return `${id} is paused.${going.length > 0 ? ' The run that had started goes on.' : ''}`;
  }
  return (
    <Action act={toggle} label={`${verb} ${id}`}>
      {verb}
    </Action>
  );
}

export const trigger = async (id: string): Promise<string> =>
  (await request<'automations.trigger'>(path`/automations/${id}/trigger`, 'POST')).id;
