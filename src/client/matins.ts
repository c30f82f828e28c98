import { setTimeout as sleep } from 'node:timers/promises';
import type { Automation } from '../model/automation';
import type { RunRecord } from '../model/record';
import type { ScheduleInput } from '../recipe/schema';
import { type Context } from './context';
import { explain } from './errors';
import { MAX_PAGE } from './operation';
import { type InputOf, type OperationName, type OutputOf, perform } from './operations';
import type { LogPage } from './operations/artifacts';
import { workerWatch } from './workers';

/** How long a followed log may be quiet before the workers are asked whether they live. */
const QUIET_MS = 3000;

type Options<Name extends OperationName, Given extends string = 'id'> = Omit<InputOf<Name>, Given>;
type Result<Name extends OperationName> = Promise<OutputOf<Name>>;

export type NewAutomation = ScheduleInput & { deduplicationKey?: string; tenant?: string };
/** Null puts a field back to its default. */
export type AutomationChanges = { [Field in keyof ScheduleInput]?: ScheduleInput[Field] | null };

/** A connection to Matins. Every method refuses by throwing a `MatinsError`. */
export class Matins {
  constructor(readonly context: Context) {}

  /** Any operation by name, with its paged or raw result. */
  call<Name extends OperationName>(name: Name, input?: InputOf<Name>): Result<Name> {
    return perform(this.context, name, input);
  }

  readonly automations = {
    create: (automation: NewAutomation): Result<'automations.create'> =>
      this.call('automations.create', { ...automation }),
    get: (id: string): Result<'automations.get'> => this.call('automations.get', { id }),
    list: async (filter: Options<'automations.list', 'cursor'> = {}): Promise<Automation[]> =>
      (await this.call('automations.list', { limit: 100_000, ...filter })).items,
    update: (id: string, changes: AutomationChanges): Result<'automations.update'> =>
      this.call('automations.update', { ...changes, id }),
    /** `id` may be a glob. */
    pause: (id: string): Result<'automations.pause'> => this.call('automations.pause', { id }),
    resume: (id: string): Result<'automations.resume'> => this.call('automations.resume', { id }),
    delete: (id: string): Result<'automations.delete'> => this.call('automations.delete', { id }),
    trigger: (id: string, options?: Options<'automations.trigger'>): Promise<RunRecord> =>
      this.call('automations.trigger', { ...options, id }),
    /** `file` names the recipe: what it declared before and no longer does is disabled. */
    apply: (file: string, text: string): Result<'automations.apply'> => this.call('automations.apply', { file, text }),
  };

  readonly runs = {
    /** Newest first; 100 unless `limit` says otherwise. */
    list: async ({ limit = 100, ...filter }: Options<'runs.list', 'cursor'> = {}): Promise<RunRecord[]> => {
      const records: RunRecord[] = [];
      let cursor: string | undefined;
      do {
        const page = await this.call('runs.list', {
          ...filter,
          cursor,
          limit: Math.min(limit - records.length, MAX_PAGE),
        });
        records.push(...page.items);
        cursor = page.nextCursor ?? undefined;
      } while (cursor && records.length < limit);
      return records;
    },
    get: (id: string): Promise<RunRecord> => this.call('runs.get', { id }),
    wait: (id: string): Promise<RunRecord> => this.call('runs.wait', { id }),
    rerun: (id: string, options?: Options<'runs.rerun'>): Promise<RunRecord> =>
      this.call('runs.rerun', { ...options, id }),
    cancel: (id: string): Promise<RunRecord> => this.call('runs.cancel', { id }),
    /** Everything logged so far, stage after stage. */
    logs: async (id: string, options: { stage?: string; tailBytes?: number } = {}): Promise<string> => {
      let log = '';
      for await (const page of this.runs.stream(id, options)) log += page.chunks.map(({ text }) => text).join('');
      return log;
    },
    /** The logs a piece at a time; with `follow`, until the run ends. */
    stream: (
      id: string,
      options: { stage?: string; tailBytes?: number; follow?: boolean } = {},
    ): AsyncGenerator<LogPage> => this.streamLogs(id, options),
    diff: async (id: string): Promise<string> => (await this.call('runs.diff', { id })).patch,
  };

  readonly repos = {
    add: (url: string, options?: Options<'repos.add', 'url'>): Result<'repos.add'> =>
      this.call('repos.add', { ...options, url }),
    sync: (name: string): Result<'repos.sync'> => this.call('repos.sync', { name }),
    list: (): Result<'repos.list'> => this.call('repos.list'),
    remove: (name: string): Result<'repos.remove'> => this.call('repos.remove', { name }),
  };

  readonly holds = {
    set: (hold?: InputOf<'holds.set'>): Result<'holds.set'> => this.call('holds.set', hold),
    release: (target?: InputOf<'holds.release'>): Result<'holds.release'> => this.call('holds.release', target),
    list: (): Result<'holds.list'> => this.call('holds.list'),
  };

  readonly scores = (filter?: InputOf<'scores.list'>): Result<'scores.list'> => this.call('scores.list', filter);
  readonly alerts = (filter?: InputOf<'alerts.list'>): Result<'alerts.list'> => this.call('alerts.list', filter);
  readonly status = (): Result<'status'> => this.call('status');
  readonly why = (id: string): Result<'why'> => this.call('why', { id });
  readonly digest = (options?: InputOf<'digest'>): Result<'digest'> => this.call('digest', options);

  close(): Promise<void> {
    return this.context.temporal.connection.close();
  }

  private async *streamLogs(
    id: string,
    { follow, ...options }: { stage?: string; tailBytes?: number; follow?: boolean },
  ): AsyncGenerator<LogPage> {
    const checkWorker = workerWatch(this.context, id);
    for (let cursor: string | undefined, idleMs = 0, heardAt = Date.now(); ;) {
      const page = await this.call('runs.logs', { ...options, id, cursor });
      yield page;
      if (page.done || (!follow && !page.more)) return;
      cursor = page.cursor;
      idleMs = page.chunks.length > 0 ? 100 : Math.min(idleMs + 100, 1000);
      const quiet = !page.chunks.some(({ text }) => text);
      const overdue = quiet && Date.now() - heardAt > QUIET_MS;
      if (overdue) await checkWorker().catch((error: unknown) => Promise.reject(explain(this.context, error)));
      if (overdue || !quiet) heardAt = Date.now();
      if (!page.more) await sleep(idleMs);
    }
  }
}
