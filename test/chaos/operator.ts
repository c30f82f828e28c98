import { setTimeout as sleep } from 'node:timers/promises';
import { MatinsError } from '../../src/protocol/problems';
import { NEVER, type Stack } from '../support/stack';
import type { Dice } from './dice';
import type { Ledger, Stop, Subject } from './ledger';

const SHAPES: Subject['stages'][] = [
  [{ name: 'a' }],
  [{ name: 'a' }],
  [{ name: 'a' }],
  [{ name: 'a' }, { name: 'b', needs: ['a'] }],
  [{ name: 'a' }, { name: 'b' }, { name: 'c', needs: ['a', 'b'] }],
];
const TENANTS = ['north', 'east', 'south', 'west'];
const PATIENCE_MS = 120_000;

/** Repeats a command until it is answered, as a person would while the server or the workers are away. */
async function insist<T>(command: () => Promise<T>) {
  const sentAt = Date.now();
  for (;;) {
    try {
      const answer = await command();
      return { answer, call: { sentAt, returnedAt: Date.now() } };
    } catch (error) {
      if (!refusedAs(error, 'unavailable') || Date.now() > sentAt + PATIENCE_MS) throw error;
      await sleep(200);
    }
  }
}

const refusedAs = (error: unknown, ...codes: string[]) => error instanceof MatinsError && codes.includes(error.code);

/** Gives commands through the SDK, and writes down when each was sent and what it answered. */
export class Operator {
  manualRuns = 0;

  constructor(
    private readonly stack: Stack,
    private readonly ledger: Ledger,
    /** In seconds. Each divides 60. */
    private readonly periods: number[],
  ) {}

  private timing(random: Dice) {
    const period = random.pick(this.periods);
    const phase = random.between(0, period);
    return { beat: { period, phase }, cron: `${phase}-59/${period} * * * *` };
  }

  async create(index: number, random: Dice) {
    const { beat, cron } = this.timing(random);
    const shape = SHAPES[index % SHAPES.length];
    const tenant = TENANTS[index % TENANTS.length];
    const stages = shape.map((stage) => ({ ...stage, cmd: this.stack.witness.hold(stage.name) }));
    const { answer, call } = await insist(() =>
      this.stack.matins.automations.create({ name: `job-${index}`, cron, tenant, stages }),
    );
    this.ledger.subjects.push({ id: answer.id, tenant, stages: shape, edits: [{ ...call, beat }] });
  }

  /** Half of the edits leave the timing as it is. */
  async edit(subject: Subject, random: Dice) {
    const { beat, cron } = this.timing(random);
    const retimed = random.chance(0.5);
    const changes = retimed ? { cron } : { externalId: `edit-${subject.edits.length}` };
    const { call } = await insist(() => this.stack.matins.automations.update(subject.id, changes));
    subject.edits.push({ ...call, beat: retimed ? beat : subject.edits.at(-1)!.beat });
  }

  async end(subject: Subject) {
    subject.edits.push((await insist(() => this.stack.matins.automations.update(subject.id, NEVER))).call);
  }

  async runByHand({ id }: Subject) {
    const idempotencyKey = `by-hand-${this.manualRuns++}`;
    try {
      const { answer } = await insist(() => this.stack.matins.automations.trigger(id, { idempotencyKey }));
      this.ledger.requested.push(answer.id);
    } catch (error) {
      if (!refusedAs(error, 'overlap', 'held')) throw error;
    }
  }

  pause({ id }: Subject, forMs: number) {
    const { automations } = this.stack.matins;
    return this.stop('paused', [id], forMs, [() => automations.pause(id), () => automations.resume(id)]);
  }

  hold(random: Dice, forMs: number) {
    const { holds } = this.stack.matins;
    const tenant = random.pick([...TENANTS, undefined]);
    const covered = this.ledger.subjects.filter((subject) => subject.tenant === (tenant ?? subject.tenant));
    const ids = covered.map(({ id }) => id);
    return this.stop('held', ids, forMs, [() => holds.set({ tenant }), () => holds.release({ tenant })]);
  }

  private async stop(
    kind: Stop['kind'],
    automations: string[],
    forMs: number,
    [set, lift]: [() => Promise<{ going: string[] }>, () => Promise<unknown>],
  ) {
    const { answer, call } = await insist(set);
    await sleep(forMs);
    this.ledger.stops.push({ kind, automations, set: call, going: answer.going, lifted: (await insist(lift)).call });
  }
}
