// A scripted model on loopback, for all four agent CLIs.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { anthropic, google, openai, type Action, type Reply, type Tokens, type Wire } from './model-wire';

export const AGENT_BIN = resolve(__dirname, '../agent-clis/node_modules/.bin');

/** What one answer uses unless its step says otherwise. */
export const DEFAULT_TOKENS: Tokens = { input: 100, cached: 0, output: 20 };

/** `resetsAt` is in epoch milliseconds. An error step answers every retry too. */
export type Step = (Action | { status: number } | { usageLimit: { resetsAt: number } } | { hang: true }) & {
  usage?: Partial<Tokens>;
};
export type Script = Step[] | ((prompt: string) => Step[]);

export interface ModelRequest {
  /** Everything in the conversation that has the user's role. */
  prompt: string;
  key: string | undefined;
  /** The index of the step that answered it. */
  turn: number;
  path: string;
  body: Record<string, unknown>;
}

const WIRES: [RegExp, Wire][] = [
  [/\/messages(\?|$)/, anthropic],
  [/\/responses(\?|$)/, openai],
  [/:(streamG|g)enerateContent/, google],
];

/** Gemini asks this of a small model when it is given none. */
const ROUTING = JSON.stringify({
  complexity_reasoning: 'Simple',
  complexity_score: 1,
  reasoning: 'Simple',
  model_choice: 'flash',
});

export type Model = Awaited<ReturnType<typeof startModel>>;

export async function startModel() {
  let script: Script = [];
  const requests: ModelRequest[] = [];

  function reply(path: string, headers, body): Reply | undefined {
    const wire = WIRES.find(([pattern]) => pattern.test(path))?.[1];
    if (!wire) return { status: 404, body: {} };
    const { prompt, turn, offersTools } = wire.read(body);
    if (!offersTools) {
      const aside = wire.answer({ say: ROUTING }, { input: 0, cached: 0, output: 0 }, body, randomUUID());
      return path.includes(':generateContent') ? { status: 200, body: aside.events?.[0] } : aside;
    }
    const key = headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization?.replace('Bearer ', '');
    requests.push({ prompt, key, turn, path, body });
    const step = (typeof script === 'function' ? script(prompt) : script)[turn] ?? { say: 'Done.' };
    if ('hang' in step) return undefined;
    if ('status' in step) return wire.error(step.status, 'The script refuses this request.');
    if ('usageLimit' in step) return wire.usageLimit(step.usageLimit.resetsAt, headers);
    return wire.answer(step, { ...DEFAULT_TOKENS, ...step.usage }, body, randomUUID().replaceAll('-', ''));
  }

  const server = createServer((request, response) => {
    json(request)
      .then((body) => reply(request.url ?? '', request.headers, body))
      .catch((error) => ({ status: 400, body: { error: { message: String(error) } } }))
      .then((answer) => answer && send(response, answer))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;

  return {
    port,
    requests,
    /** For a worker. Claude learns a reset to the minute with this key, and to the second with CLAUDE_CODE_OAUTH_TOKEN. */
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'fake-anthropic-key-0001',
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: 'fake-openai-key-0002',
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: 'fake-gemini-key-0003',
    },
    /** Each conversation follows the steps from the first. Past the last one the model says "Done." */
    script(steps: Script) {
      script = steps;
    },
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

function send(response: ServerResponse, { status, headers, body, events }: Reply) {
  response.writeHead(status, { 'content-type': events ? 'text/event-stream' : 'application/json', ...headers });
  const frame = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  response.end(events ? events.map(frame).join('') : JSON.stringify(body));
}
