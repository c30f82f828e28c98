import { z } from 'zod';
import { readDiff, readLog } from '../../host/run-files';
import type { RunRecord } from '../../model/record';
import type { LogRequest } from '../../protocol/host';
import { refusal } from '../../protocol/problems';
import { isOpen } from '../../protocol/run';
import type { Context } from '../context';
import { callHost } from '../hosts';
import { operation, runId, text } from '../operation';
import { noSuchRun, peekRun, readRecord } from '../records';

const LOCAL_BYTES = 4 * 1024 * 1024;
/** Even when every byte needs a six-character escape, this fits in one of Temporal's payloads. */
const REMOTE_BYTES = 256 * 1024;

const isHere = ({ home }: Context, { host }: RunRecord): boolean => host === undefined || host === home.hostId;

const cursorSchema = z.array(z.tuple([z.string(), z.int().min(0)]));

function readCursor(cursor: string | undefined): LogRequest['offsets'] {
  try {
    return cursor ? cursorSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString())) : [];
  } catch {
    throw refusal('invalid_input', 'That cursor did not come from these logs.', 'cursor');
  }
}

const logPageSchema = z.object({
  chunks: z.array(z.object({ stage: z.string(), text: z.string() })),
  cursor: z.string().describe('Pass it back to get what comes next.'),
  more: z.boolean().describe('There is more to read right now.'),
  done: z.boolean().describe('The run has ended and everything has been read.'),
  note: z.string().optional().describe('Why the logs are not whole.'),
});

export type LogPage = z.infer<typeof logPageSchema>;

export const readLogs = operation({
  summary: "Read a run's logs, a piece at a time.",
  route: { method: 'GET', path: '/runs/{id}/logs' },
  input: z.strictObject({
    id: runId,
    stage: text.optional(),
    cursor: z.string().max(8000).optional(),
    tailBytes: z.int().min(1).optional().describe("Start this far from the end of each stage's log."),
  }),
  output: logPageSchema,
  async handler(context, { id, stage, cursor, tailBytes }): Promise<LogPage> {
    // The record is read first, so that `done` can never cut off a last line.
    const record = (await peekRun(context, id))?.record;
    if (!record) throw noSuchRun(id);
    const names = record.stages.map(({ name }) => name);
    if (stage && names.length > 0 && !names.includes(stage)) {
      throw refusal('not_found', `${id} has no stage "${stage}". It has ${names.join(', ')}.`, 'stage');
    }
    const offsets = new Map(readCursor(cursor));
    const here = isHere(context, record);
    const maxBytes = here ? LOCAL_BYTES : REMOTE_BYTES;
    const stages = names.filter((name) => name === (stage ?? name));
    const request = { runId: id, stages, offsets: [...offsets], tailBytes, maxBytes };
    const read = here
      ? await readLog(context.home, request)
      : (await callHost(context, record.host ?? '', 'readLog', request))?.answer;

    const chunks = read?.chunks ?? [];
    for (const chunk of chunks) offsets.set(chunk.stage, chunk.offset);
    const more = chunks.reduce((bytes, chunk) => bytes + Buffer.byteLength(chunk.text), 0) > maxBytes / 2;
    const page = {
      chunks: chunks.map(({ stage: name, text: content }) => ({ stage: name, text: content })),
      cursor: Buffer.from(JSON.stringify([...offsets])).toString('base64url'),
      more,
      done: !more && !isOpen(record),
    };
    if (read?.kept || !record.stages.some(({ startedAt }) => startedAt)) return page;

    const failed = (await readRecord(context, id)).stages.filter(
      ({ name }) => stages.includes(name) && !offsets.has(name),
    );
    const cause = read ? 'The logs have been pruned.' : `No worker answers on ${record.host}, which has the logs.`;
    const tails = page.done ? failed.flatMap(({ name, tail }) => (tail ? [{ stage: name, text: tail }] : [])) : [];
    return { ...page, chunks: tails, note: `${cause} Only the end of a failed stage's log is kept in the record.` };
  },
});

async function readPatch(context: Context, id: string): Promise<Buffer> {
  const record = await readRecord(context, id);
  if (isOpen(record)) throw refusal('invalid_input', `${id} has not ended. Its change is kept when it does.`);
  if (record.changeLost) throw refusal('not_found', `The change of ${id} could not be kept: ${record.changeLost}`);
  const here = isHere(context, record);
  const pieces: Buffer[] = [];
  for (let offset = 0, size = record.diff ? Infinity : 0; offset < size; offset += pieces.at(-1)?.length ?? 0) {
    const request = { runId: id, offset, maxBytes: here ? LOCAL_BYTES : REMOTE_BYTES };
    const call = here
      ? { answer: await readDiff(context.home, request) }
      : await callHost(context, record.host ?? '', 'readDiff', request);
    if (!call) throw refusal('unavailable', `No worker answers on ${record.host}, which has the change.`);
    if (!call.answer) throw refusal('not_found', `The change of ${id} has been pruned.`);
    pieces.push(Buffer.from(call.answer.base64, 'base64'));
    size = call.answer.size;
  }
  return Buffer.concat(pieces);
}

export const readChange = operation({
  summary: "Read a run's change, as a patch. It is empty when nothing changed.",
  route: { method: 'GET', path: '/runs/{id}/diff' },
  input: z.strictObject({
    id: runId,
    encoding: z.enum(['utf8', 'base64']).default('utf8').describe('base64 keeps bytes that are not UTF-8.'),
  }),
  output: z.object({ patch: z.string() }),
  handler: async (context, { id, encoding }) => ({ patch: (await readPatch(context, id)).toString(encoding) }),
});
