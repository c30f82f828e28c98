import { type Logger, pino } from 'pino';
import { LOG_FORMAT } from '../../log-format';
import { type Format, print, toJson, write } from '../../terminal/output';
import { align, dim, paint, type Text } from '../../terminal/text';

type Event = { level: string; time: string; msg?: string } & Record<string, unknown>;

function valueText(value: unknown): string {
  const message = (value as Partial<Error> | null)?.message;
  return typeof value === 'string' ? value : (message ?? JSON.stringify(value));
}

function eventLines({ level, time, msg = '', run, ...fields }: Event): Text[] {
  const clock = new Date(time).toTimeString().slice(0, 8);
  const message = level === 'info' ? msg : paint(level === 'warn' ? 'yellow' : 'red', `${level}: ${msg}`);
  const details = Object.entries(fields).flatMap(([name, value]) =>
    value === null ? [] : `${name}=${valueText(value)}`,
  );
  return align([[dim(clock), [run ? `${valueText(run)}  ` : '', message], dim(details.join(' '))]]);
}

/** A log of one readable line for each event. Lines are kept back until `release`, so that the links come first. */
export function heldLog({ json }: Format): { log: Logger; release: () => void } {
  let held: Event[] | undefined = [];
  const show = (event: Event): void => (json ? void write(toJson(event)) : print(eventLines(event)));
  const accept = (line: string): void => {
    const event = JSON.parse(line) as Event;
    if (held) held.push(event);
    else show(event);
  };
  return {
    log: pino({ ...LOG_FORMAT, base: null }, { write: accept }),
    release() {
      held?.forEach(show);
      held = undefined;
    },
  };
}
