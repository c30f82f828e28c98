import addFormats from 'ajv-formats';
import Ajv from 'ajv/dist/2020';
import type { Serving } from './serving';

/** A client that checks every reply, and every request that was accepted, against the served OpenAPI document. */
export async function documentedClient({ url, bearer }: Serving) {
  const document = await (await fetch(`${url}/api/v1/openapi.json`, { headers: bearer })).json();
  const ajv = addFormats(new Ajv({ strict: false }));
  const called = new Set<string>();

  function faults({ content }, value: unknown) {
    const validate = ajv.compile({ ...content['application/json'].schema, components: document.components });
    return validate(value) ? [] : validate.errors;
  }

  /** `route` is as `GET /runs/{id}`. The id is percent-encoded unless `raw`. */
  async function call(
    route: string,
    { id = '', raw = false, query = '', body = undefined as unknown, headers = {} } = {},
  ) {
    const [method, template] = route.split(' ');
    const described = document.paths[`/api/v1${template}`][method.toLowerCase()];
    const path = template.replace(/\{\w+\}/, raw ? id : encodeURIComponent(id));
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${url}/api/v1${path}?${query}`, {
      method,
      body: text,
      headers: { ...bearer, ...headers },
    });
    const reply = await response.json();
    const promised = response.ok ? described.responses[response.status] : document.components.responses.Refusal;
    expect({ route, faults: faults(promised, reply) }).toEqual({ route, faults: [] });
    if (response.ok && body && described.requestBody) expect(faults(described.requestBody, body)).toEqual([]);
    if (response.ok || Object.keys(described.responses).length === 1) called.add(described.operationId);
    return { status: response.status, reply, code: reply.errors?.[0]?.code };
  }

  const uncalled = () =>
    Object.values(document.paths)
      .flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId))
      .filter((id) => !called.has(id));
  return { call, uncalled, document };
}
