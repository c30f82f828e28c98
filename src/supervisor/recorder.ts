import { rmSync, statSync } from 'node:fs';
import { createAgentReader } from '../agents/readers';
import type { AgentReader, AgentReport } from '../agents/types';
import { isDiskFull } from '../host/files';
import { CappedFile, characterEdge, Tail } from './capped-file';
import { LineSplitter } from './lines';
import { jsonEscaped, Masker, maskText } from './masker';
import type { Job, JobExit } from './protocol';

const LONGEST_EVENT_BYTES = 16 * 1024 * 1024;
const LONGEST_WARNING_BYTES = 64 * 1024;
const ANSWER_BYTES = 32 * 1024;
const TAIL_BYTES = 2048;

/** Takes a job's two streams to its log and its output, masked. */
export class Recorder {
  readonly stopSignal: NodeJS.Signals;
  private readonly log: CappedFile;
  private readonly output: CappedFile;
  private readonly tail = new Tail(TAIL_BYTES);
  private readonly stdoutMasker: Masker;
  private readonly stderrMasker: Masker;
  private readonly agent?: { reader: AgentReader; events: LineSplitter; warnings: LineSplitter };
  private printed = false;

  constructor(
    private readonly job: Job,
    private readonly stop: (reason: 'agent' | 'disk_full') => void,
  ) {
    this.log = new CappedFile(job.logFile, job.logLimitBytes);
    rmSync(job.outputFile, { force: true });
    this.output = new CappedFile(job.outputFile, job.logLimitBytes);
    this.stdoutMasker = new Masker(job.secrets);
    this.stderrMasker = new Masker(job.secrets);
    if (job.agent) this.agent = this.follow(createAgentReader(job.agent));
    this.stopSignal = this.agent?.reader.stopSignal ?? 'SIGTERM';
  }

  stdout(chunk: Buffer): void {
    this.printed ||= /[^ \t-\r]/.test(chunk.toString('latin1'));
    if (this.agent) this.agent.events.write(chunk);
    else this.keepStdout(this.stdoutMasker.write(chunk));
    if (this.agent?.reader.shouldStop()) this.stop('agent');
  }

  stderr(chunk: Buffer): void {
    this.keepStderr(this.stderrMasker.write(chunk));
    if (this.agent?.reader.shouldStop()) this.stop('agent');
  }

  /** `exitCode` is null when a signal ended the process. */
  close(exitCode: number | null): Pick<JobExit, 'printed' | 'tail' | 'agent'> {
    this.agent?.events.end();
    this.keepStdout(this.stdoutMasker.end());
    this.keepStderr(this.stderrMasker.end());
    this.agent?.warnings.end();
    const agent = this.agent && this.keepReport(this.agent.reader.report(exitCode));
    this.save(() => this.log.close());
    this.save(() => this.output.close());
    return { printed: this.printed, tail: this.tail.read().toString(), agent };
  }

  /** For a job that never started. */
  discard(): void {
    for (const file of [this.job.logFile, this.job.outputFile]) {
      if (statSync(file, { throwIfNoEntry: false })?.size === 0) rmSync(file, { force: true });
    }
  }

  private follow(reader: AgentReader): NonNullable<Recorder['agent']> {
    const show = (text: string): void => this.keepStdout(this.stdoutMasker.write(Buffer.from(text)));
    const leaveOut = (bytes: number): void => show(`[matins: a line of ${bytes} bytes left out]\n`);
    // A reader shortens long texts, and half a secret would pass the masker. Short values could be part of the JSON.
    const keys = this.job.secrets.map((secret) => jsonEscaped(secret.trim())).filter((key) => key.length >= 16);
    const events = new LineSplitter(
      LONGEST_EVENT_BYTES,
      (line) => show(reader.stdoutLine(keys.reduce((text, key) => text.replaceAll(key, '***'), line))),
      leaveOut,
    );
    const warn = (line: string): void => {
      reader.stderrLine(line);
      if (!reader.isChatter(line)) this.keepInLog(Buffer.from(`${line}\n`));
    };
    return { reader, events, warnings: new LineSplitter(LONGEST_WARNING_BYTES, warn, leaveOut) };
  }

  private keepReport(report: AgentReport): AgentReport {
    const mask = (text: string): string => maskText(text, this.job.secrets);
    const answer = Buffer.from(mask(report.answer ?? ''));
    this.save(() => this.output.write(answer));
    return {
      ...report,
      answer: report.answer && answer.toString('utf8', 0, characterEdge(answer, ANSWER_BYTES, -1)),
      sessionId: report.sessionId && mask(report.sessionId),
      failure: report.failure && { ...report.failure, message: mask(report.failure.message) },
    };
  }

  private keepStdout(masked: Buffer): void {
    this.keepInLog(masked);
    if (!this.agent) this.save(() => this.output.write(masked));
  }

  private keepStderr(masked: Buffer): void {
    if (this.agent) this.agent.warnings.write(masked);
    else this.keepInLog(masked);
  }

  private keepInLog(masked: Buffer): void {
    this.tail.write(masked);
    this.save(() => this.log.write(masked));
  }

  /** A job whose output cannot be kept is stopped, whatever the cause. */
  private save(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!isDiskFull(error)) this.tail.write(Buffer.from(`\n[matins: ${(error as Error).message}]\n`));
      this.stop('disk_full');
    }
  }
}
