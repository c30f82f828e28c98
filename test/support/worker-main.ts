// A real worker whose only difference is that CALENDAR_MINUTE_MS can shorten the calendar's minutes.
import pino from 'pino';
import { openContext } from '../../src/client/context';
import { startWorker } from '../../src/worker/worker';
import { squeezedCalendar } from './calendar';

async function main() {
  const minuteMs = Number(process.env.CALENDAR_MINUTE_MS);
  const activities = minuteMs ? { readCalendar: squeezedCalendar(minuteMs) } : undefined;
  const worker = await startWorker({ context: await openContext(), log: pino(), report: console.error, activities });
  process.on('SIGTERM', () => void worker.stop());
  console.log('ready');
  await worker.stopped;
  process.exit(0);
}

void main();
