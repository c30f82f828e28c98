import {
  CancellationScope,
  defineSignal,
  defineUpdate,
  proxyActivities,
  setCurrentDetails,
  setHandler,
} from '@temporalio/workflow';
import type { FleetActivities } from '../activities';
import type { Repo } from '../src/model/fleet';
import type { Definition } from '../src/protocol/definition';
import { MINUTE } from '../src/protocol/duration';
import { iso } from '../src/protocol/names';
import { describeProblem, type Problem } from '../src/protocol/problems';
import { REPOSITORY_MESSAGES as MESSAGES, type RepoSource } from '../src/protocol/repository';
import { raiseAlert, resolveAlert } from './alert';
import { causeOf, continueWith, historyIsLong, Inbox, refuse, show, sleepUntil } from './toolkit';

const { readRepository, adoptDefinitions } = proxyActivities<FleetActivities>({
  startToCloseTimeout: '1h',
  heartbeatTimeout: '15s',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
});

interface RepositoryState {
  version: 1;
  repo: Repo;
  /** The last good recipe. */
  adopted?: Definition[];
  /** Names the head and the rules that were last judged, so that a poll that finds the same does nothing. */
  judged?: string;
  alert?: string;
  unreadableSince?: number;
}

/** One repo: it adopts the recipe on the default branch whenever that moves. */
export async function repository(state: RepositoryState): Promise<void> {
  const inbox = new Inbox();
  let pollAt = 0;
  let removed = false;
  let syncAsked = false;

  const sync = async (force: boolean): Promise<Repo> => {
    if (removed) throw refuse({ code: 'not_found', message: `The repo "${state.repo.name}" has been removed.` });
    const pollMs = await syncRecipe(state, force);
    pollAt = Date.now() + pollMs;
    show({ repo: state.repo }, { status: state.repo.errors.length > 0 ? 'rejected' : 'adopted' });
    return state.repo;
  };
  const remove = async (): Promise<Repo> => {
    await adoptDefinitions([], state.repo.automations);
    if (state.alert) await resolveAlert(state.alert);
    removed = true;
    show({}, { status: 'removed' });
    return state.repo;
  };

  setHandler(defineUpdate<Repo>(MESSAGES.sync), () => inbox.ask(() => sync(true)));
  setHandler(defineSignal(MESSAGES.sync), () => {
    // A burst of pushes needs one more look, not one each.
    if (syncAsked) return;
    syncAsked = true;
    inbox.tell(() => sync((syncAsked = false)));
  });
  setHandler(
    defineUpdate<Repo, [Pick<RepoSource, 'tenant'>]>(MESSAGES.change),
    ({ tenant }) =>
      inbox.ask(() => {
        state.repo = { ...state.repo, tenant };
        return sync(true);
      }),
    {
      validator: (change) => {
        if (!change || typeof (change.tenant ?? '') !== 'string') throw new TypeError('Send { "tenant": "name" }.');
      },
    },
  );
  setHandler(defineUpdate<Repo>(MESSAGES.remove), () => inbox.ask(remove));
  CancellationScope.current().cancelRequested.catch(() => inbox.report(remove));
  setCurrentDetails('Signal `sync`, with no input, to read the recipe now.');

  await CancellationScope.nonCancellable(async () => {
    for (;;) {
      await (inbox.isEmpty && !removed ? sync(false) : inbox.takeOne());
      if (removed && (await inbox.drained())) return;
      if (historyIsLong() && (await inbox.drained())) await continueWith(state);
      await sleepUntil(pollAt, () => !inbox.isEmpty, 'Until the next poll');
    }
  });
}

/** Gives the time until the next poll. */
async function syncRecipe(state: RepositoryState, force: boolean): Promise<number> {
  const { name, url, tenant } = state.repo;
  let reading;
  try {
    reading = await readRepository({ name, url, tenant }, force ? undefined : state.judged);
  } catch (error) {
    state.judged = undefined;
    state.unreadableSince ??= Date.now();
    // One failed poll is weather.
    const lasting = Date.now() - state.unreadableSince > 15 * MINUTE;
    await report(state, [{ code: 'checkout_failed', message: causeOf(error) }], lasting);
    return MINUTE;
  }
  state.unreadableSince = undefined;
  if (!reading.recipe) return reading.pollMs;

  const { branch, commit, definitions, judged } = reading.recipe;
  let { problems } = reading.recipe;
  state.repo = { ...state.repo, branch, head: commit };
  state.judged = judged;
  if (problems.length === 0) {
    const ids = definitions.map(({ id }) => id);
    problems = await adoptDefinitions(definitions, state.repo.automations);
    if (problems.length === 0) {
      state.adopted = definitions;
      state.repo = { ...state.repo, adoptedCommit: commit, adoptedAt: iso(Date.now()), automations: ids };
    } else {
      // A name can be taken between two tries, after some entries have landed. It can be freed again too.
      await adoptDefinitions(state.adopted ?? [], ids);
      state.judged = undefined;
    }
  }
  await report(state, problems, true);
  return reading.pollMs;
}

async function report(state: RepositoryState, errors: Problem[], worthAlerting: boolean): Promise<void> {
  state.repo = { ...state.repo, errors };
  const [first] = errors;
  if (!first && state.alert) await resolveAlert(state.alert);
  if (!first) state.alert = undefined;
  if (!first || !worthAlerting || state.alert) return;
  const { name } = state.repo;
  state.alert = `alert:recipe:${name}@${iso(Date.now())}`;
  const message = `The recipe of "${name}" was not adopted. ${describeProblem(first)}`;
  await raiseAlert({ id: state.alert, kind: 'recipe', severity: 'warning', repo: name, message });
}
