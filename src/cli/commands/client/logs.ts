import type { RunRecord } from '../../../model/record';
import { type Format, note, type Reply, toJson, warn, write, writeText } from '../../terminal/output';
import { bold, dim, paint, type Style, type Text } from '../../terminal/text';
import { connected } from './connected';

interface LogOptions extends Format {
  run: string;
  follow?: boolean;
  stage?: string;
}

interface Chunk {
  stage: string;
  text: string;
}

/** Names the stage whenever the output moves on to another. */
function headedWriter(headed: boolean): (chunk: Chunk) => Promise<boolean> {
  let last: Chunk | undefined;
  return (chunk) => {
    const gap = last && !last.text.endsWith('\n') ? '\n' : '';
    const heading = headed && chunk.stage !== last?.stage ? [gap, bold(`── ${chunk.stage} ──`), '\n'] : '';
    last = chunk;
    return writeText([heading, chunk.text]);
  };
}

export const logs = connected(
  undefined,
  async (matins, { run, follow, stage, json }: LogOptions): Promise<Reply | undefined> => {
    const whole = new Map<string, string>();
    const gather = (chunk: Chunk): unknown => whole.set(chunk.stage, (whole.get(chunk.stage) ?? '') + chunk.text);
    const emit = !json ? headedWriter(!stage) : follow ? (chunk: Chunk) => write(toJson(chunk)) : gather;
    let empty = true;
    let gap: string | undefined;
    for await (const page of matins.runs.stream(run, { follow, stage })) {
      if (page.note && page.note !== gap) warn((gap = page.note));
      for (const chunk of page.chunks.filter(({ text }) => text)) {
        empty = false;
        if (!(await emit(chunk))) return undefined;
      }
    }
    if (json && !follow) return { data: [...whole].map(([name, text]) => ({ stage: name, text })), lines: [] };
    if (empty && !gap) note(dim(`${run} has logged nothing. \`matins why ${run}\` says where it stands.`));
    return undefined;
  },
);

const PATCH_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan', d: 'bold' };

const whyNoPatch = ({ id, commit }: RunRecord): string =>
  commit ? `${id} changed nothing.` : `${id} had no checkout of a repo, so no change was kept.`;

export const diff = connected(
  undefined,
  async (matins, { run, json }: Format & { run: string }): Promise<Reply | undefined> => {
    const bytes = Buffer.from((await matins.call('runs.diff', { id: run, encoding: 'base64' })).patch, 'base64');
    if (bytes.length === 0 && !json) {
      note(dim(whyNoPatch(await matins.runs.get(run))));
    } else if (json || process.stdout.isTTY) {
      const patch = bytes.toString();
      const lines = json ? [] : patch.replace(/\n$/, '').split(/\r?\n/);
      const painted = (line: string): Text => {
        const style = PATCH_STYLES[line.charAt(0)];
        return style ? paint(style, line) : line;
      };
      return { data: { patch }, lines: lines.map(painted) };
    } else {
      await write(bytes);
    }
    return undefined;
  },
);
