import { z } from 'zod';
import { version } from '../../package.json';
import { OPERATIONS } from '../client/operations';
import { problemSchema } from '../model/fleet';
import { API, type Endpoint, type JsonSchema, listEndpoints } from './endpoints';
import { PUSH_PATH, SIGNATURE_HEADER } from './push';

type Convert = (schema: z.ZodType, io?: 'input' | 'output') => JsonSchema;

const json = (schema: JsonSchema): object => ({ content: { 'application/json': { schema } } });
const REFUSED = { $ref: '#/components/responses/Refusal' };

/** Converts schemas, and gathers those that have an id into `named`. */
const converter =
  (named: Record<string, unknown>): Convert =>
  (schema, io = 'output') => {
    // Wrapped, so that a named schema is a reference at the top too.
    const text = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io, unrepresentable: 'any' }));
    const { $defs, properties } = JSON.parse(text.replaceAll('#/$defs/', '#/components/schemas/')) as JsonSchema;
    Object.assign(named, $defs);
    return properties?.schema as JsonSchema;
  };

function describeEndpoint(endpoint: Endpoint, convert: Convert): object {
  const { name, method, operation, status, pathFields, input, fields } = endpoint;
  const { properties = {}, required = [], ...shape } = convert(input, 'input');
  const hasBody = method !== 'GET' && method !== 'DELETE';
  const isInBody = (field: string): boolean => hasBody && !pathFields.includes(field);
  const entries = Object.entries(properties as Record<string, JsonSchema>);
  const parameters = entries
    .filter(([field]) => !isInBody(field))
    .map(([field, schema]) => ({
      name: field,
      in: pathFields.includes(field) ? 'path' : 'query',
      required: required.includes(field),
      description: schema.description,
      schema,
    }));
  // In an edit, null puts a field back to its default.
  const settable = (schema: JsonSchema): JsonSchema =>
    name === 'automations.update' ? { anyOf: [schema, { type: 'null' }] } : schema;
  const bodyFields = entries
    .filter(([field]) => isInBody(field))
    .map(([field, schema]) => [field, settable(schema)] as const);
  const keyHeader = fields.idempotencyKey
    ? [{ name: 'Idempotency-Key', in: 'header', schema: fields.idempotencyKey }]
    : [];
  const body = { ...shape, properties: Object.fromEntries(bodyFields), required: required.filter(isInBody) };
  return {
    operationId: method === 'PUT' ? `${name}.put` : name,
    tags: [name.includes('.') ? name.split('.')[0] : 'insight'],
    summary: operation.summary,
    parameters: [...parameters, ...keyHeader],
    requestBody:
      Object.keys(body.properties).length > 0 ? { required: body.required.length > 0, ...json(body) } : undefined,
    responses: {
      ...(operation.output instanceof z.ZodNever
        ? {}
        : { [status]: { description: 'Done.', ...json(convert(operation.output)) } }),
      default: REFUSED,
    },
  };
}

function describePush(convert: Convert): object {
  const { summary, output } = OPERATIONS['repos.notify'];
  return {
    operationId: 'repos.notify',
    tags: ['repos'],
    summary,
    security: [{ signature: [] }],
    parameters: [{ name: 'name', in: 'path', required: true, schema: { type: 'string' } }],
    responses: { 202: { description: 'The sync has been asked for.', ...json(convert(output)) }, default: REFUSED },
  };
}

export function describeApi(): object {
  const schemas = {};
  const convert = converter(schemas);
  const paths: Record<string, object> = {};
  for (const endpoint of listEndpoints()) {
    const path = API + endpoint.path;
    paths[path] = { ...paths[path], [endpoint.method.toLowerCase()]: describeEndpoint(endpoint, convert) };
  }
  paths[API + PUSH_PATH] = { post: describePush(convert) };
  const refused = json(convert(z.object({ errors: z.array(problemSchema).min(1) })));
  return {
    openapi: '3.1.0',
    info: { title: 'Matins', version, description: 'Coding agents and shell stages on a schedule.' },
    security: [{ token: [] }],
    paths,
    components: {
      schemas,
      responses: { Refusal: { description: 'Everything that is wrong with the request.', ...refused } },
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer' },
        signature: {
          type: 'apiKey',
          in: 'header',
          name: SIGNATURE_HEADER,
          description: '`sha256=` and the HMAC-SHA256 of the body under the webhook secret, in hex.',
        },
      },
    },
  };
}
