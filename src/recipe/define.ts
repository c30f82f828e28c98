import type { Definition, Limits, Owner, Policy, Schedule } from '../protocol/definition';
import { formatDuration, HOUR, MINUTE, parseDuration } from '../protocol/duration';
import { AGENT_FLOOR_MS, floorMs, type Gap, hasUnpacedAgent, isPlainlySpaced, shortestGap } from '../schedule/floor';
import { spreadOffset } from '../schedule/spread';
import { formatWall } from '../schedule/zones';
import { quote } from '../text/wording';
import { withoutUndefined } from './fields';
import type { Findings } from './findings';
import { checkForbidden } from './forbidden';
import { normalizeRepoUrl, repoShortName } from './repo-name';
import { type Draft, readSchedule } from './schedule';

/** A definition is copied into workflow history again and again. */
export const MAX_DEFINITION_BYTES = 200_000;

export interface Context {
  owner: Owner;
  policy: Policy;
  now: number;
  baseFolder: string;
  tenant?: string | undefined;
  /** The repo whose own recipe this is. */
  repo?: { name: string; url: string } | undefined;
}

interface Target {
  scope: string;
  url?: string;
}

function limitsOf(draft: Draft, id: string, policy: Policy): Limits {
  const ms = (text: string | undefined, otherwise: number): number => (text ? parseDuration(text) : otherwise);
  const usualTimeout = draft.stages.some(({ agent }) => agent) ? HOUR : 6 * MINUTE;
  return {
    graceMs: ms(draft.grace, hasUnpacedAgent(draft.stages) ? HOUR : 10 * MINUTE),
    queueTimeoutMs: ms(draft.queueTimeout, 6 * HOUR),
    timeoutMs: ms(draft.timeout, Math.min(usualTimeout, policy.maxTimeoutMs)),
    offsetMs: spreadOffset(id, ms(draft.spread, 0)),
  };
}

/** Turns the schedules of one recipe or one call into definitions, by the operator's rules. */
export class Definer {
  private readonly ids = new Set<string>();
  private readonly gaps = new Map<string, Gap>();

  constructor(private readonly context: Context) {}

  /** One definition for each of the schedule's repos, or none if anything is found wrong with it. */
  define(input: unknown, findings: Findings): Definition[] {
    const { owner, policy, tenant, repo } = this.context;
    const foundBefore = findings.all.length;
    const draft = readSchedule(input, repo !== undefined, findings);
    if (!draft) return [];
    this.checkCadence(draft, findings);
    this.checkCeiling(draft.timeout, findings);
    draft.stages.forEach((stage, index) => {
      this.checkCeiling(stage.timeout, findings.at('stages', index));
      checkForbidden(stage, policy.protectedTargets, findings.at('stages', index));
    });
    const targets = this.targetsOf(draft, findings.at('repo'));
    if (draft.name) this.claimIds(draft.name, targets, findings.at('name'));

    const definitions = targets.map(({ scope, url }): Definition => {
      const id = `${scope}/${draft.name}`;
      const { repo: _written, stages, ...rest } = draft;
      const schedule = withoutUndefined({ ...rest, repo: url, stages }) as Schedule;
      return withoutUndefined({ id, scope, owner, tenant, schedule, limits: limitsOf(draft, id, policy) });
    });
    const longest = targets.reduce((most, { url = '' }) => Math.max(most, url.length), 0);
    const largest = definitions.find(({ schedule }) => (schedule.repo ?? '').length === longest);
    const bytes = Buffer.byteLength(JSON.stringify(largest ?? {}));
    if (bytes > MAX_DEFINITION_BYTES) {
      findings.add(
        `This schedule is ${bytes} bytes as JSON; the limit is ${MAX_DEFINITION_BYTES}. ` +
          'Move long prompts to a "promptFile" and long commands to scripts.',
      );
    }
    return findings.all.length === foundBefore ? definitions : [];
  }

  private checkCadence({ cron, timezone = 'UTC', spread, stages }: Draft, findings: Findings): void {
    if (cron === undefined) return;
    const { policy, now } = this.context;
    const floor = floorMs(stages, policy);
    if (!spread && isPlainlySpaced(cron, floor)) return;
    const key = `${timezone} ${cron}`;
    const gap = this.gaps.get(key) ?? findings.at('cron').attempt(() => shortestGap(cron, timezone, now));
    if (!gap) return;
    this.gaps.set(key, gap);

    if (gap.ms < floor) {
      const byAgent = policy.minIntervalMs === undefined && floor === AGENT_FLOOR_MS;
      const times = [gap.fromWall, gap.fromWall + gap.ms].map((wall) => formatWall(wall).slice(-5)).join(' and ');
      const message =
        `${quote(cron)} fires ${formatDuration(gap.ms)} apart (${times}), and the least allowed ` +
        `${byAgent ? 'with an agent ' : ''}is ${formatDuration(floor)}. Fire less often, or ` +
        (byAgent ? 'give every agent stage a cooldown of 15m or more.' : 'have the operator set MATINS_MIN_INTERVAL.');
      findings.at('cron').add(message, 'too_frequent');
    }
    if (spread && parseDuration(spread) >= gap.ms) {
      const message = `A spread of ${spread} reaches the next firing. Keep it under ${formatDuration(gap.ms)}.`;
      findings.at('spread').add(message);
    }
  }

  private checkCeiling(timeout: string | undefined, findings: Findings): void {
    const ceiling = this.context.policy.maxTimeoutMs;
    if (timeout === undefined || parseDuration(timeout) <= ceiling) return;
    const message = `A timeout of ${timeout} is over the operator's ceiling. Use ${formatDuration(ceiling)} or less.`;
    findings.at('timeout').add(message);
  }

  private targetsOf({ repo }: Draft, findings: Findings): Target[] {
    const { repo: own, baseFolder } = this.context;
    if (own) return [{ scope: own.name, url: own.url }];
    if (repo === undefined) return [{ scope: 'local' }];
    const targets = new Map<string, Target>();
    [repo].flat().forEach((written, index) => {
      const here = Array.isArray(repo) ? findings.at(index) : findings;
      const url = here.attempt(() => normalizeRepoUrl(written, baseFolder), 'invalid_recipe');
      const scope = url && here.attempt(() => repoShortName(url), 'invalid_recipe');
      if (!scope) return;
      const rival = targets.get(scope);
      if (!rival) targets.set(scope, { scope, url });
      else {
        const message = `${quote(rival.url)} and ${quote(url)} both have the short name "${scope}". List only one.`;
        here.add(message, 'duplicate_name');
      }
    });
    return [...targets.values()];
  }

  private claimIds(name: string, targets: Target[], findings: Findings): void {
    const ids = targets.map(({ scope }) => `${scope}/${name}`);
    const taken = ids.find((id) => this.ids.has(id));
    if (taken) findings.add(`Two schedules would both be "${taken}". Rename one.`, 'duplicate_name');
    for (const id of ids) this.ids.add(id);
  }
}
