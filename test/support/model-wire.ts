// What each provider's API says on the wire, as far as the agent CLIs use it.

export interface Tokens {
  /** The cached tokens included. */
  input: number;
  cached: number;
  output: number;
}

export type Action =
  | { write: { path: string; content: string } }
  | { shell: string }
  | { say: string }
  /** A tool call by the agent's own name for it. */
  | { tool: string; input: object }
  | { deniedTool: true };

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: object;
  /** Sent as server-sent events. */
  events?: object[];
}

export interface Wire {
  /** What the user said, and how many times the model has answered since. */
  read(body): { prompt: string; turn: number; offersTools: boolean };
  answer(action: Action, tokens: Tokens, body, id: string): Reply;
  error(status: number, message: string): Reply;
  usageLimit(resetsAt: number, headers): Reply;
}

/** Outside every checkout, and in a folder that does not exist, so that a write which is let through fails too. */
const FORBIDDEN_FILE = '/proc/matins-denied/file.txt';

const texts = (content) =>
  typeof content === 'string' ? [content] : (content ?? []).flatMap((part) => part.text ?? []);
const userText = (messages) =>
  messages
    .filter(({ role }) => role === 'user')
    .flatMap(({ content, parts }) => texts(content ?? parts))
    .join('\n');
const secondsUntil = (instant: number) => Math.ceil((instant - Date.now()) / 1000);

function opencodeCall(action, tools: string[]) {
  if (action.shell) return { name: 'bash', input: { command: action.shell, description: 'Run a command' } };
  if (action.deniedTool) return { name: 'read', input: { filePath: '.env' } };
  if (tools.includes('apply_patch')) return { name: 'apply_patch', input: { patchText: patch(action.write) } };
  return { name: 'write', input: { filePath: action.write.path, content: action.write.content } };
}

function claudeCall(action) {
  if (action.shell) return { name: 'Bash', input: { command: action.shell } };
  const { path, content } = action.write ?? { path: FORBIDDEN_FILE, content: '' };
  return { name: 'Write', input: { file_path: path, content } };
}

function geminiCall(action) {
  if (action.shell) return { name: 'run_shell_command', input: { command: action.shell } };
  const { path, content } = action.write ?? { path: FORBIDDEN_FILE, content: '' };
  return { name: 'write_file', input: { file_path: path, content } };
}

function codexCall(action) {
  if (action.shell) return { name: 'exec_command', input: { cmd: action.shell } };
  if (action.deniedTool) {
    return {
      name: 'exec_command',
      input: { cmd: 'true', sandbox_permissions: 'require_escalated', justification: 'A test' },
    };
  }
  return { name: 'apply_patch', input: patch(action.write) };
}

function patch({ path, content }) {
  const added = content.replace(/\n$/, '').replace(/^/gm, '+');
  return `*** Begin Patch\n*** Add File: ${path}\n${added}\n*** End Patch\n`;
}

/** opencode speaks every wire format, and is known by its tool names. */
function callFor(action, body, native) {
  if (action.tool) return { name: action.tool, input: action.input };
  const tools = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? tool).map(({ name }) => name);
  return tools.includes('bash') ? opencodeCall(action, tools) : native(action);
}

export const anthropic: Wire = {
  read: (body) => ({
    prompt: userText(body.messages),
    turn: body.messages.filter(({ role }) => role === 'assistant').length,
    offersTools: body.tools?.length > 0,
  }),
  answer(action, tokens, body, id) {
    const call = 'say' in action ? undefined : callFor(action, body, claudeCall);
    const usage = {
      input_tokens: tokens.input - tokens.cached,
      cache_read_input_tokens: tokens.cached,
      output_tokens: 1,
    };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [], usage };
    const block = call
      ? { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} }
      : { type: 'text', text: '' };
    const delta = call
      ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
      : { type: 'text_delta', text: action.say };
    return {
      status: 200,
      events: [
        { type: 'message_start', message },
        { type: 'content_block_start', index: 0, content_block: block },
        { type: 'content_block_delta', index: 0, delta },
        { type: 'content_block_stop', index: 0 },
        {
          type: 'message_delta',
          delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
          usage: { output_tokens: tokens.output },
        },
        { type: 'message_stop' },
      ],
    };
  },
  error(status, message) {
    const type =
      { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' }[status] ?? 'api_error';
    return { status, body: { type: 'error', error: { type, message } } };
  },
  usageLimit(resetsAt, { authorization }) {
    if (!authorization) {
      const [day, time] = new Date(Math.ceil(resetsAt / 60_000) * 60_000).toISOString().slice(0, 16).split('T');
      return anthropic.error(
        400,
        `You have reached your specified API usage limits. You will regain access on ${day} at ${time} UTC.`,
      );
    }
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(Math.ceil(resetsAt / 1000)),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    return { ...anthropic.error(429, 'This request would exceed your rate limit.'), headers };
  },
};

export const openai: Wire = {
  read: (body) => ({
    prompt: userText(body.input),
    turn: body.input.filter(({ type }) => type?.endsWith('_call_output')).length,
    offersTools: true,
  }),
  answer(action, tokens, body, id) {
    const call = 'say' in action ? undefined : callFor(action, body, codexCall);
    const named = { id: `fc_${id}`, call_id: `call_${id}`, name: call?.name, status: 'completed' };
    const item = !call
      ? { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: action.say }] }
      : typeof call.input === 'string'
        ? { type: 'custom_tool_call', ...named, input: call.input }
        : { type: 'function_call', ...named, arguments: JSON.stringify(call.input) };
    const usage = {
      input_tokens: tokens.input,
      input_tokens_details: { cached_tokens: tokens.cached },
      output_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
    };
    return {
      status: 200,
      events: [
        { type: 'response.created', response: { id, created_at: 0, model: body.model } },
        { type: 'response.output_item.added', output_index: 0, item: { ...item, content: [] } },
        ...(call ? [] : [{ type: 'response.output_text.delta', item_id: item.id, delta: action.say }]),
        { type: 'response.output_item.done', output_index: 0, item },
        { type: 'response.completed', response: { id, usage } },
      ],
    };
  },
  error: (status, message) => ({ status, body: { error: { type: 'invalid_request_error', message } } }),
  usageLimit: (resetsAt) => ({
    status: 429,
    body: {
      error: {
        type: 'usage_limit_reached',
        message: 'The usage limit has been reached',
        resets_at: Math.ceil(resetsAt / 1000),
      },
    },
  }),
};

export const google: Wire = {
  read: (body) => ({
    prompt: userText(body.contents),
    turn: body.contents.filter(({ parts }) => parts.some((part) => part.functionResponse)).length,
    offersTools: body.tools?.length > 0,
  }),
  answer(action, tokens, body) {
    const call = 'say' in action ? undefined : callFor(action, body, geminiCall);
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: action.say };
    const usageMetadata = {
      promptTokenCount: tokens.input,
      cachedContentTokenCount: tokens.cached,
      candidatesTokenCount: tokens.output,
      totalTokenCount: tokens.input + tokens.output,
    };
    return {
      status: 200,
      events: [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata }],
    };
  },
  error(code, message) {
    const status = { 401: 'UNAUTHENTICATED', 403: 'PERMISSION_DENIED', 429: 'RESOURCE_EXHAUSTED' }[code] ?? 'INTERNAL';
    return { status: code, body: { error: { code, message, status } } };
  },
  usageLimit(resetsAt) {
    const wait = secondsUntil(resetsAt);
    const details = [
      {
        '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
        violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }],
      },
      { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${wait}s` },
    ];
    const message = `You exceeded your current quota. Please retry in ${wait}s.`;
    return { status: 429, body: { error: { code: 429, message, status: 'RESOURCE_EXHAUSTED', details } } };
  },
};
