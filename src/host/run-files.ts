import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { LogChunk, LogRequest } from '../protocol/host';
import type { Home } from './home';

export const logFile = (home: Home, runId: string, stage: string): string => home.kept(runId, 'logs', `${stage}.log`);
export const patchFile = (home: Home, runId: string): string => home.kept(runId, 'change.patch');

/** Up to `length` bytes from `offset`; a negative offset counts from the end. Undefined when there is no such file. */
export async function readSlice(
  file: string,
  offset: number,
  length: number,
): Promise<{ bytes: Buffer; start: number; size: number } | undefined> {
  if (!existsSync(file)) return undefined;
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    const start = offset < 0 ? Math.max(size + offset, 0) : offset;
    const bytes = Buffer.allocUnsafe(Math.max(Math.min(length, size - start), 0));
    const { bytesRead } = await handle.read(bytes, 0, bytes.length, start);
    return { bytes: bytes.subarray(0, bytesRead), start, size };
  } finally {
    await handle.close();
  }
}

/** Leaves a character that the slice cuts in two for the next read. */
function wholeCharacters(bytes: Buffer): Buffer {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte >= 0xc0 && Math.clz32(~byte << 24) > back) return bytes.subarray(0, -back);
    if (byte < 0x80 || byte >= 0xc0) break;
  }
  return bytes;
}

/** What is new in each stage's log, in the order of the stages, up to `maxBytes` in all. */
export async function readLog(home: Home, request: LogRequest): Promise<{ chunks: LogChunk[]; kept: boolean }> {
  const offsets = new Map(request.offsets);
  const chunks: LogChunk[] = [];
  let room = request.maxBytes;
  for (const stage of request.stages) {
    const from = offsets.get(stage) ?? -(request.tailBytes ?? 0);
    const slice = await readSlice(logFile(home, request.runId, stage), from || 0, room);
    const bytes = slice && wholeCharacters(slice.bytes);
    if (!slice || !bytes?.length) continue;
    chunks.push({ stage, text: bytes.toString(), offset: slice.start + bytes.length });
    room -= slice.bytes.length;
    if (room <= 0) break;
  }
  return { chunks, kept: existsSync(home.kept(request.runId)) };
}

/** A piece of the run's patch, in base64, since a patch need not be UTF-8. */
export async function readDiff(
  home: Home,
  request: { runId: string; offset: number; maxBytes: number },
): Promise<{ base64: string; size: number } | undefined> {
  const slice = await readSlice(patchFile(home, request.runId), request.offset, request.maxBytes);
  return slice && { base64: slice.bytes.toString('base64'), size: slice.size };
}
