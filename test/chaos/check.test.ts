import { blankRecord } from '../../src/protocol/run';
import { firingId, iso } from '../../src/protocol/names';
import { check } from './check';
import type { Ledger } from './ledger';

const ID = 'local/job';
const at = (second: number) => Date.UTC(2027, 0, 1) + second * 1000;
const call = (second: number) => ({ sentAt: at(second), returnedAt: at(second + 0.5) });
const idOf = (second: number) => firingId(ID, at(second));

function record(second: number, fields: object) {
  const blank = blankRecord({ version: 1, id: idOf(second), automation: ID, trigger: 'schedule', dueAt: at(second) });
  return { ...blank, finishedAt: iso(at(second + 2)), ...fields };
}

const skip = (second: number, reason: string, fields = {}) =>
  record(second, { status: 'skipped', reason, message: 'Because.', ...fields });

function success(second: number, last?: number) {
  const past = last === undefined ? undefined : iso(at(last));
  const starts = ['a', 'b'].map((stage, index) => ({
    stage,
    at: at(second + index),
    until: at(second + index + 0.5),
    exitCode: 0,
    payload: {
      runId: idOf(second),
      scheduleId: ID,
      trigger: 'schedule' as const,
      timestamp: iso(at(second)),
      lastTimestamp: past,
      lastSuccess: past ? { timestamp: past, commit: null } : undefined,
    },
  }));
  const stages = starts.map((start) => ({ name: start.stage, startedAt: iso(start.at), exitCode: 0 }));
  return { starts, record: record(second, { status: 'succeeded', stages }) };
}

/** Due every ten seconds: it runs at 10, is paused over 20 to 40, and runs at 50. */
function honest(): Ledger {
  const [first, second] = [success(10), success(50, 10)];
  const edits = [{ ...call(1), beat: { period: 10, phase: 0 } }, call(55)];
  return {
    subjects: [{ id: ID, tenant: 'north', stages: [{ name: 'a' }, { name: 'b', needs: ['a'] }], edits }],
    stops: [{ kind: 'paused', automations: [ID], set: call(15), going: [], lifted: call(45) }],
    requested: [],
    starts: [...first.starts, ...second.starts],
    records: [first.record, skip(20, 'paused', { through: iso(at(40)), count: 3 }), second.record],
    leftovers: [],
    workflowFaults: [],
  };
}

const stopOverFirstRun = (kind: 'paused' | 'held', going: string[]) => (ledger: Ledger) =>
  ledger.stops.push({ kind, automations: [ID], set: call(5), going, lifted: call(12) });

function rulesBrokenBy(doctor: (ledger: Ledger) => unknown) {
  const ledger = honest();
  doctor(ledger);
  return [...new Set(check(ledger).map((violation) => violation.split(':')[0]))];
}

test.each<[string, (ledger: Ledger) => unknown]>([
  ['an honest ledger', () => undefined],
  ['a start that the pause named', stopOverFirstRun('paused', [idOf(10)])],
  ['no record of an instant that fell within an edit', ({ subjects }) => (subjects[0].edits[1].returnedAt = at(61))],
])('%s passes', (_, doctor) => expect(rulesBrokenBy(doctor)).toEqual([]));

test.each<[string, (ledger: Ledger) => unknown]>([
  ['double start', ({ starts }) => starts.push({ ...starts[1], at: at(12) })],
  ['early start', ({ starts }) => starts[0].at--],
  ['started while paused', stopOverFirstRun('paused', [])],
  ['started while held', stopOverFirstRun('held', [idOf(50)])],
  ['two at once', ({ starts }) => (starts[1].until = at(50) + 1)],
  ['before its needs', ({ starts }) => (starts[1].at = at(10.2))],
  ['unrecorded instant', ({ records }) => records.splice(1, 1)],
  ['unrecorded instant', ({ records }) => Object.assign(records[1], { through: iso(at(30)), count: 2 })],
  ['recorded twice', ({ records }) => records.push(skip(30, 'missed'))],
  ['wrong count', ({ records }) => (records[1].count = 4)],
  ['wrong count', ({ records }) => (records[1].count = 2)],
  ['not due', ({ records }) => records.push(skip(60, 'missed'))],
  ['false reason', ({ records }) => (records[1].reason = 'held')],
  ['no reason', ({ records }) => (records[1].message = null)],
  ['untrue record', ({ starts }) => starts.pop()],
  ['untrue record', ({ starts }) => (starts[3].exitCode = 1)],
  ['untrue record', ({ records }) => (records[2] = skip(50, 'missed'))],
  ['unrecorded run', ({ requested }) => requested.push(`${ID}@manual-1`)],
  ['lost', ({ records }) => Object.assign(records[2], { status: 'failed', reason: 'lost' })],
  ['left open', ({ records }) => (records[2].status = 'running')],
  ['wrong lastTimestamp', ({ starts }) => (starts[2].payload.lastTimestamp = iso(at(40)))],
  ['wrong lastSuccess', ({ starts }) => (starts[2].payload.lastSuccess = undefined)],
  ['left behind', ({ leftovers }) => leftovers.push('slot')],
  ['workflow fault', ({ workflowFaults }) => workflowFaults.push('non-determinism')],
])('a doctored ledger shows "%s", and nothing else', (rule, doctor) => expect(rulesBrokenBy(doctor)).toEqual([rule]));

test('a stage that ran with no record at all is found', () => {
  expect(rulesBrokenBy(({ records }) => records.pop())).toEqual(['unrecorded instant', 'unrecorded run']);
});
