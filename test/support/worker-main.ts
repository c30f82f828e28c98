// A real worker whose only difference is that it can be given another calendar.
import pino from 'pino';
import { openContext } from '../../src/client/context';
import { startWorker } from '../../src/worker/worker';
import { backlogCalendar, squeezedCalendar } from './calendar';

async function main() {
  const minuteMs = Number(process.env.CALENDAR_MINUTE_MS);
  const backlog = Number(process.env.CALENDAR_BACKLOG);
  const readCalendar = minuteMs ? squeezedCalendar(minuteMs) : backlog ? backlogCalendar(backlog) : undefined;
  const activities = readCalendar && { readCalendar };
  const worker = await startWorker({ context: await openContext(), log: pino(), report: console.error, activities });
  process.on('SIGTERM', () => void worker.stop());
  console.log('ready');
  await worker.stopped;
  process.exit(0);
}

void main();
