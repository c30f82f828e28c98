import { uuid4 } from '@temporalio/workflow';
import { type ChangeAnswer, newStanding, ownershipProblem, type Standing } from '../../src/protocol/automation';
import type { Definition } from '../../src/protocol/definition';
import { requestedRunId } from '../../src/protocol/names';
import type { RunRequest } from '../../src/protocol/run';
import { local, refuse } from '../toolkit';
import type { Clock } from './clock';
import type { Runs } from './runs';
import type { AutomationState } from './state';

/** What people can ask of an automation. Each is called with all time up to now settled under the old state. */
export class Commands {
  constructor(
    private readonly state: AutomationState,
    private readonly runs: Runs,
    private readonly clock: Clock,
  ) {}

  async put(definition: Definition): Promise<ChangeAnswer> {
    const { state, runs, clock } = this;
    if (!(await local.isDefinition(definition)) || definition.id !== state.definition.id) {
      throw refuse({ code: 'invalid_input', message: `That is not a definition of ${state.definition.id}.` });
    }
    const problem = ownershipProblem(state, definition);
    if (problem) throw refuse(problem);

    // The edit counts from the watermark's moment, so nothing falls between the two definitions.
    const now = Math.min(Date.now(), state.watermark + state.definition.limits.offsetMs);
    const going = await runs.recall(false);
    if (state.standing.deleted) {
      state.standing = { ...newStanding(now), revision: state.standing.revision };
      state.past = { stageStarts: [] };
    }
    const timing = ({ schedule }: Definition): string =>
      JSON.stringify([schedule.cron, schedule.at, schedule.timezone]);
    // With a spread the watermark trails the clock, and a new cron must not fire in that gap.
    if (timing(definition) !== timing(state.definition)) state.standing.firesAfter = now;
    state.watermark = Math.max(state.watermark, state.standing.firesAfter);
    state.definition = definition;
    clock.forgetCalendar();
    return this.answer({ retired: false }, going?.id);
  }

  async change(standing: Partial<Standing>): Promise<ChangeAnswer> {
    const { state, runs } = this;
    if (state.standing.deleted) throw this.notFound();
    const going = await runs.recall(false);
    if (standing.deleted) await runs.resolveAlerts();
    return this.answer(standing, going?.id);
  }

  private answer(change: Partial<Standing>, going: string | undefined): ChangeAnswer {
    const { state } = this;
    state.standing = { ...state.standing, ...change, revision: state.standing.revision + 1 };
    return { definition: state.definition, standing: state.standing, going: going ? [going] : [] };
  }

  async run(request: RunRequest = this.manualRequest()): Promise<string> {
    const { state, runs } = this;
    if (state.standing.deleted) throw this.notFound();
    if (runs.find(request.id)) return request.id;

    // A run that waits for its instant gives way, and gets the turn back afterwards.
    if (runs.holder?.due) await runs.inspect(runs.holder.id);
    else await runs.recall(false);
    if (state.holder) {
      const message = `${state.holder} is still going. Wait for it, or stop it with \`matins cancel ${state.holder}\`.`;
      throw refuse({ code: 'overlap', message });
    }
    await runs.begin(request, Date.now(), true);
    return request.id;
  }

  /** A signal has no answer, so a refusal leaves a record instead. */
  async runBySignal(): Promise<void> {
    const request = this.manualRequest();
    try {
      await this.run(request);
    } catch (error) {
      if (!this.state.holder) throw error;
      const message = `${this.state.holder} was still going.`;
      await this.runs.begin(request, Date.now(), true, { as: 'skipped', reason: 'overlap', message });
    }
  }

  private manualRequest(): RunRequest {
    return { id: requestedRunId(this.state.definition.id, 'manual', uuid4()), trigger: 'manual' };
  }

  private notFound(): Error {
    return refuse({ code: 'not_found', message: `${this.state.definition.id} has been deleted.` });
  }
}
