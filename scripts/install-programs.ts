// Fetches the programs that the tests start, once, before test files race to do so.
import { ensureProgram } from '../src/host/programs';

async function main(): Promise<void> {
  for (const name of ['temporal', 'bwrap', 'slirp4netns'] as const) {
    const path = await ensureProgram(name, console.log);
    if (!path) throw new Error(`The tests need ${name}. Install it, or install micromamba so that it can be fetched.`);
  }
}

void main();
