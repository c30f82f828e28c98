import type { AgentName } from '../protocol/definition';
import { claudeDialect } from './claude';
import { codexDialect } from './codex';
import { brief, fields, type Clock, type Dialect, type Fields, type Progress } from './events';
import { geminiDialect } from './gemini';
import { opencodeDialect } from './opencode';
import type { AgentFailure, AgentReader, AgentWatch, Price, Usage } from './types';

const DIALECTS: Record<AgentName, (progress: Progress, now: Clock) => Dialect> = {
  claude: claudeDialect,
  codex: codexDialect,
  gemini: geminiDialect,
  opencode: opencodeDialect,
};

const CHATTER =
  /^(Warning: (256-color|True color|Basic terminal)|YOLO mode|Ripgrep is|\[STARTUP]|Hook system message|\S+ +INFO codex_otel\S* event\.name="codex\.sse_event"| +at \S.*:\d+\)?$)/;

export function createAgentReader({ name, capUsd, price }: AgentWatch, now: Clock = Date.now): AgentReader {
  const progress: Progress = { answer: null, usage: null, costUsd: null, sessionId: null, finished: false };
  const dialect = DIALECTS[name](progress, now);
  let lastStderr = '';

  const usage = (): Usage | null =>
    progress.usage?.inputTokens || progress.usage?.outputTokens ? progress.usage : null;
  const costUsd = (): number | null => progress.costUsd ?? priced(usage(), price);
  const shutOut = (): boolean => progress.failure?.reason === 'agent_auth' || progress.failure?.reason === 'quota';
  const reachedCap = (): boolean => capUsd !== undefined && !progress.finished && (costUsd() ?? -1) >= capUsd;
  const overCap = (): boolean => capUsd !== undefined && (costUsd() ?? -1) > capUsd;

  function failure(exitCode: number | null): AgentFailure | undefined {
    if (reachedCap() || overCap() || progress.failure?.reason === 'budget') {
      const spent = costUsd() === null ? '' : `, having spent ${dollars(costUsd())}`;
      return { reason: 'budget', message: `${name} reached its cap of ${dollars(capUsd)}${spent}.` };
    }
    if (progress.failure) return progress.failure;
    if (progress.denied)
      return { reason: 'agent_denied', message: `${name} was denied permission: ${progress.denied}` };
    if (progress.finished && exitCode === 0) return undefined;
    const ending = exitCode === null ? 'was ended by a signal' : `exited with ${exitCode}`;
    const when = progress.finished ? '' : ' before finishing its turn';
    return { reason: 'stage_failed', message: `${name} ${ending}${when}${lastStderr ? `: ${lastStderr}` : '.'}` };
  }

  return {
    // Claude Code reports its cost on SIGINT and not on SIGTERM; the others stop their commands best on SIGTERM.
    stopSignal: name === 'claude' ? 'SIGINT' : 'SIGTERM',
    stdoutLine(line) {
      const event = parseEvent(line);
      const shown = (event ? dialect.event(event) : line).trimEnd();
      return shown && `${shown}\n`;
    },
    stderrLine(line) {
      if (/^(?!warning)\S.*\w/i.test(line) && !CHATTER.test(line)) lastStderr = brief(line);
      dialect.stderr?.(line);
    },
    isChatter: (line) => CHATTER.test(line),
    // Claude Code keeps the cap itself, from its own figures.
    shouldStop: () => shutOut() || (name !== 'claude' && reachedCap()),
    report(exitCode) {
      const failed = failure(exitCode);
      return {
        answer: (progress.finished && !progress.failure && progress.answer) || null,
        usage: usage(),
        costUsd: costUsd(),
        sessionId: progress.sessionId,
        ...(failed && { failure: failed }),
      };
    },
  };
}

function parseEvent(line: string): Fields | undefined {
  try {
    return line.trimStart().startsWith('{') ? fields(JSON.parse(line)) : undefined;
  } catch {
    return undefined;
  }
}

function priced(usage: Usage | null, price: Price | undefined): number | null {
  if (!usage || !price) return null;
  const cached = Math.min(usage.cachedInputTokens, usage.inputTokens);
  const input = (usage.inputTokens - cached) * price.input + cached * (price.cachedInput ?? price.input);
  return (input + usage.outputTokens * price.output) / 1e6;
}

const dollars = (usd: number | null | undefined): string => `$${Number((usd ?? 0).toFixed(4))}`;
