import { setFlagsFromString } from 'node:v8';
import { type Logger as TemporalLogger, type LogLevel, type LogMetadata, Runtime } from '@temporalio/worker';
import type { Logger } from 'pino';

let installed = false;

/** Sends what workflows say, and Temporal's warnings, to the worker's log, and leaves signals to whoever started the worker. Once for a process. */
export function installRuntime(log: Logger): void {
  if (installed) return;
  installed = true;
  // By default a heap may grow fourfold before it is collected, and workflows that leave the cache are all garbage.
  setFlagsFromString('--heap-growing-percent=25');
  const write = (level: LogLevel, message: string, meta: LogMetadata = {}): void => {
    // Four of a worker's five queues carry activities only, by design.
    if (message.startsWith('No workflows registered')) return;
    // The run has said so itself, with its reason.
    if (message === 'Workflow failed' && meta.workflowType === 'run') return;
    if (level === 'INFO' && meta.sdkComponent === 'workflow') return log.info({ run: meta.workflowId }, message);
    const cause = meta.error instanceof Error ? meta.error.message : meta.error;
    const fields = { source: 'temporal', workflow: meta.workflowId, activity: meta.activityType, cause };
    log[level === 'ERROR' ? 'error' : level === 'WARN' ? 'warn' : 'debug'](fields, message);
  };
  const at = (level: LogLevel) => (message: string, meta?: LogMetadata) => write(level, message, meta);
  const logger: TemporalLogger = {
    log: write,
    trace: at('TRACE'),
    debug: at('DEBUG'),
    info: at('INFO'),
    warn: at('WARN'),
    error: at('ERROR'),
  };
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
}
