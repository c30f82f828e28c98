import type { PullRequestState } from '../protocol/publish';
import { samePatch } from './patch';
import type { Stamp } from './stamp';

export interface PullRequest {
  number: number;
  url: string;
  state: PullRequestState;
  title: string;
  body: string;
  base: string;
  head: string;
  mergeCommit: string | null;
  /** From the body. */
  described?: Stamp & { commit: string };
  /** From the head commit, read only when the body describes another one. */
  headStamp?: Stamp;
}

export interface Tip {
  commit: string;
  /** Absent when someone else made or altered the commit. */
  stamp?: Stamp;
  /** The run's base contains it. */
  merged: boolean;
}

export interface Situation {
  tip?: Tip;
  /** Newest first. Undefined on a remote that has no pull requests. */
  pullRequests?: PullRequest[];
  /** The newest pull request, if it was merged after the run's checkout. */
  justMerged?: PullRequest;
}

export type Proposal = Omit<Stamp, 'outcome'>;

export interface Offer {
  commit: string;
  stamp: Stamp;
}

export type Step =
  | { action: 'push'; outcome: Stamp['outcome'] }
  /** Opens a pull request for the offer, or rewrites `pullRequest`. */
  | { action: 'describe'; offer: Offer; pullRequest?: PullRequest }
  | { action: 'finish'; outcome: 'opened' | 'updated' | 'unchanged'; offer: Offer; pullRequest?: PullRequest }
  | { action: 'finish'; outcome: 'human_edited' | 'rejected'; offer?: undefined; pullRequest?: PullRequest };

function offerIn({ headStamp, head, described }: PullRequest): Offer | undefined {
  if (headStamp) return { commit: head, stamp: headStamp };
  return described && { commit: described.commit, stamp: described };
}

/** The next step, from the remote's state alone. So a retry, or a second worker, simply carries on. */
export function nextStep(proposal: Proposal, { tip, pullRequests, justMerged }: Situation): Step {
  const isThisRun = (stamp?: Stamp): boolean => stamp?.run === proposal.run && stamp.tree === proposal.tree;
  const repeats = (offer: Offer | undefined, strictness: 'edits' | 'placed'): offer is Offer =>
    offer !== undefined && samePatch(offer.stamp.patch, proposal.patch, strictness);
  const open = pullRequests?.find(({ state }) => state === 'open');
  const finished = pullRequests?.filter(({ state }) => state !== 'open') ?? [];
  const onBranch = tip?.stamp && { commit: tip.commit, stamp: tip.stamp };

  for (const pullRequest of pullRequests ?? []) {
    const { described } = pullRequest;
    const offer =
      pullRequest === open ? described && { commit: described.commit, stamp: described } : offerIn(pullRequest);
    if (offer && isThisRun(offer.stamp)) return { action: 'finish', outcome: offer.stamp.outcome, offer, pullRequest };
  }
  if (!pullRequests && onBranch && isThisRun(onBranch.stamp)) {
    return { action: 'finish', outcome: onBranch.stamp.outcome, offer: onBranch };
  }

  // Replacing a leftover loses nothing: the base or the finished pull request still has its commits.
  const leftover = tip && (tip.merged || (!open && finished.some(({ head }) => head === tip.commit)));
  if (tip && !onBranch && !leftover) return { action: 'finish', outcome: 'human_edited', pullRequest: open };

  // A run that died after its push leaves a body that describes the commit before.
  const bodyIsStale = open?.described !== undefined && open.described.commit !== tip?.commit;
  const onOffer = (open || !pullRequests) && !leftover && !bodyIsStale && !isThisRun(tip?.stamp);
  if (onOffer && repeats(onBranch, 'placed')) {
    return { action: 'finish', outcome: 'unchanged', offer: onBranch, pullRequest: open };
  }

  const turnedDown = finished.find((past) => past.state === 'closed' && repeats(offerIn(past), 'edits'));
  if (turnedDown) return { action: 'finish', outcome: 'rejected', pullRequest: turnedDown };
  const merged = justMerged && offerIn(justMerged);
  if (repeats(merged, 'edits'))
    return { action: 'finish', outcome: 'unchanged', offer: merged, pullRequest: justMerged };

  const outcome = (pullRequests ? open : tip) ? 'updated' : 'opened';
  if (pullRequests && onBranch?.stamp.tree === proposal.tree && onBranch.stamp.base === proposal.base) {
    return {
      action: 'describe',
      offer: { commit: onBranch.commit, stamp: { ...proposal, outcome } },
      pullRequest: open,
    };
  }
  return { action: 'push', outcome };
}
