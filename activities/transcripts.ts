import { lstat, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { maskText } from '../src/supervisor/masker';

/** Where Claude Code, Codex and Gemini CLI keep what they need to resume. */
const TRANSCRIPT_FOLDERS = [
  ['.claude', 'projects'],
  ['.codex', 'sessions'],
  ['.gemini', 'tmp'],
];
const MAX_BYTES = 32 * 1024 * 1024;

/** The agent wrote this tree, so links in it are never followed. */
async function* plainFiles(root: string, path: string[], only: string[]): AsyncGenerator<string> {
  for (const entry of await readdir(join(root, ...path), { withFileTypes: true })) {
    if (entry.name !== (only[path.length] ?? entry.name)) continue;
    if (entry.isDirectory()) yield* plainFiles(root, [...path, entry.name], only);
    else if (entry.isFile() && /\.jsonl?$/.test(entry.name)) yield join(...path, entry.name);
  }
}

/** Copies an agent's transcripts out of its home, masked, so that its session id can still be resumed by hand. */
export async function keepTranscripts(agentHome: string, target: string, secrets: string[]): Promise<void> {
  let room = MAX_BYTES;
  for (const folder of TRANSCRIPT_FOLDERS) {
    for await (const file of plainFiles(agentHome, [], folder)) {
      room -= Math.max((await lstat(join(agentHome, file))).size, 4096);
      if (room < 0) return;
      await mkdir(dirname(join(target, file)), { recursive: true, mode: 0o700 });
      await writeFile(join(target, file), maskText(await readFile(join(agentHome, file), 'utf8'), secrets));
    }
  }
}
