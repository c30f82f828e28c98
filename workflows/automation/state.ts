import type { Alert } from '../../src/model/fleet';
import type { AutomationMemo } from '../../src/protocol/automation';
import type { Dismissal, Past } from '../../src/protocol/run';

/** A run that was begun and is not yet both ended and past its instant. */
export interface OpenRun {
  id: string;
  dueAt: number;
  scheduled: boolean;
  /** Its instant has come and it was found to be due. */
  due: boolean;
  /** The instant that a success of this run stands for in `lastSuccess`. */
  successAt?: string;
  /** It kept the turn only because it might have started. This is its end if it turns out that it had not. */
  ifUnstarted?: Dismissal;
  dismissed?: boolean;
  ended?: boolean;
}

/** All that an automation carries across continue-as-new. */
export interface AutomationState extends AutomationMemo {
  version: 1;
  /** Every due instant up to here has its run or its record. It only moves forward. */
  watermark: number;
  open: OpenRun[];
  /** The run that has the turn. */
  holder?: string;
  turnSerial: number;
  past: Past;
  /** When the newest run that started was in flight. */
  lastFlight?: { id: string; from: number; to: number };
  /** The ids of its open alerts. */
  alerts: Partial<Record<Alert['kind'], string>>;
}

export function initialState(input: AutomationMemo | AutomationState): AutomationState {
  if ('version' in input) return input;
  const watermark = input.standing.firesAfter;
  return { ...input, version: 1, watermark, open: [], turnSerial: 0, past: { stageStarts: [] }, alerts: {} };
}
