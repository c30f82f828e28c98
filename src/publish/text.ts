import type { PublishedStage, PublishRequest } from '../protocol/publish';
import { formatUsd } from '../rules/budget';
import { plural } from '../text/wording';
import type { Offer, PullRequest } from './decide';
import { stampComment, stampTrailer, type Stamp } from './stamp';

// GitHub takes 256 characters in a title and 65,536 in a body.
const MAX_TITLE = 256;
const MAX_ANSWER = 25_000;
const MAX_STAGES = 50;
const MAX_NAME = 64;
const MAX_NOTED = 5;
const MAX_NOTE = 400;

const ZERO_WIDTH_SPACE = '\u200B';
const LIVE_TEXT = new RegExp(
  [
    '@', // a mention
    '#(?=\\d)|GH\\\\?-(?=\\d)|(?:issues|pull)\\\\?/(?=\\d)', // what a closing keyword needs after it
    '<(?=[a-z/!?])', // HTML
    '!(?=\\[)', // an image
    '&(?=#|\\w+;)', // any of these, spelled as an entity
    '(?:```|~~~)[ \\t]*(?=mermaid|geojson|topojson|stl)', // a block that GitHub draws
  ].join('|'),
  'gi',
);

/** Breaks whatever GitHub would act on with an invisible character, which holds in Markdown, in code and in a commit. */
export function inert(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .replace(LIVE_TEXT, `$&${ZERO_WIDTH_SPACE}`);
}

function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();
const label = (text: string): string => shorten(inert(oneLine(text)), MAX_NAME);
const inMarkdown = (text: string): string => label(text).replace(/[\\`*_|[\]~$]/g, '\\$&');

export function title({ name, options }: PublishRequest): string {
  return shorten(inert(oneLine(options.title ?? '') || `Scheduled change: ${name}`), MAX_TITLE);
}

export function checkStatement(checkedBy: string[], show: (name: string) => string = label): string {
  if (checkedBy.length === 0) return 'No check followed the last change.';
  return `Checked on exactly this tree by: ${checkedBy.slice(0, MAX_STAGES).map(show).join(', ')}.`;
}

export function commitMessage(request: PublishRequest, stamp: Stamp): string {
  const origin = `Made by the Matins automation ${inert(request.automation)}.`;
  return `${title(request)}\n\n${origin}\n${checkStatement(request.checkedBy)}\n\n${stampTrailer(stamp)}\n`;
}

function stageRow({ name, kind, status, durationMs }: PublishedStage): string {
  const time = durationMs === null ? '' : `${(durationMs / 1000).toFixed(1)} s`;
  return `| ${inMarkdown(name)} | ${kind} | ${inMarkdown(status)} | ${time} |`;
}

/** A quote ends whatever the answer leaves open, such as a code fence, and sets it apart from what Matins vouches for. */
function quote(answer: string): string {
  const quoted = `> ${inert(answer).replaceAll('\n', '\n> ')}`;
  if (quoted.length <= MAX_ANSWER) return quoted;
  return `${shorten(quoted, MAX_ANSWER)}\n\nThe answer is cut short here; \`matins logs\` has the rest.`;
}

export function body(request: PublishRequest, { commit, stamp }: Offer): string {
  const { answer, stages, change, costUsd } = request;
  const sections = [
    stampComment({ ...stamp, checkedBy: stamp.checkedBy.slice(0, MAX_STAGES) }, commit),
    answer?.trim() && `### The agent's answer\n\n${quote(answer.trim())}`,
    `### Stages\n\n**${checkStatement(request.checkedBy, inMarkdown)}**`,
    ['| Stage | Kind | Result | Time |', '|---|---|---|---|', ...stages.slice(0, MAX_STAGES).map(stageRow)].join('\n'),
    stages.length > MAX_STAGES && `And ${plural(stages.length - MAX_STAGES, 'more stage')}.`,
    [
      `- Run: \`${request.runId.replaceAll('`', '')}\``,
      `- Commit: ${commit}, on top of ${request.commit}`,
      `- Change: ${plural(change.files, 'file')}, +${change.insertions} -${change.deletions}`,
      `- Cost: ${costUsd === null ? 'unknown' : formatUsd(costUsd)}`,
    ].join('\n'),
    'Later runs update this pull request. Push a commit to its branch and Matins leaves it alone; ' +
      'close it and this patch is not proposed again.',
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function note({ number, title: heading, body: text }: PullRequest): string {
  const answer = (text.match(/^>.*/gm) ?? []).map((line) => line.slice(1)).join(' ');
  const summary = oneLine(`${heading}${answer && `: ${answer}`}`.replaceAll(ZERO_WIDTH_SPACE, ''));
  return `- #${number} ${JSON.stringify(shorten(summary, MAX_NOTE))}`;
}

/** Tells the next agent what is open and what was turned down. */
export function proposalNotes(pullRequests: PullRequest[]): string | undefined {
  const open = pullRequests.filter(({ state }) => state === 'open').slice(0, 1);
  const closed = pullRequests.filter(({ state }) => state === 'closed');
  const lines = [
    open.length > 0 &&
      'Still open from an earlier run. Your checkout does not have its change, and yours will replace it, ' +
        'so make again whatever is still wanted:',
    ...open.map(note),
    closed.length > 0 && 'Turned down (closed without merging), so do not propose these again:',
    ...closed.slice(0, MAX_NOTED).map(note),
    closed.length > MAX_NOTED && `- and ${closed.length - MAX_NOTED} older`,
  ];
  return lines.filter(Boolean).join('\n') || undefined;
}
