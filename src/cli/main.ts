#!/usr/bin/env node
import type { MatinsError } from '../protocol/problems';
import { CommanderError, createProgram } from './program';
import { type Format, note, printReply, problemLines, toJson, write } from './terminal/output';

const EXIT = { success: 0, failure: 1, usage: 2 };

/** Each bundle has its own copy of the class, so the name is what tells. */
const isRefusal = (error: unknown): error is MatinsError => error instanceof Error && error.name === 'MatinsError';

function refuse(error: unknown, { json }: Format): number {
  const usage = error instanceof CommanderError;
  if (usage && error.exitCode === 0) return EXIT.success;
  const message = error instanceof Error ? error.message.replace(/^error: /, '') : String(error);
  const errors = isRefusal(error) ? error.errors : [{ code: usage ? 'invalid_input' : 'unexpected', message }];
  if (json) void write(toJson({ errors }, 2));
  else note(...problemLines(errors));
  if (process.env.MATINS_DEBUG && error instanceof Error) note(error.stack);
  return usage ? EXIT.usage : EXIT.failure;
}

async function main(args: string[]): Promise<void> {
  // Read here, because a usage error can come before the parser gets to it.
  const format = { json: args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json') };
  let status = EXIT.success;
  let unwritten = false;
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE' || stream === process.stderr || unwritten) return;
      unwritten = true;
      note(`The output could not be written: ${error.message}`);
    });
  }
  const finish = async (): Promise<void> => {
    await Promise.all([write(''), write('', process.stderr)]);
    // Exiting outright drops whatever a library left open; both streams have drained by now.
    setImmediate(() => process.exit(unwritten ? EXIT.failure : status));
  };
  process.on('uncaughtException', (error) => {
    status = refuse(error, format);
    void finish();
  });

  try {
    const program = createProgram(format, (reply) => {
      printReply(reply, format);
      if (reply.failed) status = EXIT.failure;
    });
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    status = refuse(error, format);
  }
  await finish();
}

void main(process.argv.slice(2));
