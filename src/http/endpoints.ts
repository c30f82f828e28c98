import { z } from 'zod';
import type { Operation, Route } from '../client/operation';
import { type OperationName, OPERATIONS } from '../client/operations';

export const API = '/api/v1';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** An operation as REST offers it. */
export interface Endpoint extends Route {
  name: OperationName;
  operation: Operation;
  status: 200 | 201;
  pathFields: string[];
  /** Every field that it takes, those that its handler checks included. */
  input: z.ZodType;
  /** The schema of each field of the input, by which a query's text is converted. */
  fields: Record<string, JsonSchema>;
}

export const PATH_FIELD = /\{(\w+)\}/g;

const CREATING: OperationName[] = ['automations.create', 'automations.trigger', 'runs.rerun', 'repos.add'];

export function listEndpoints(): Endpoint[] {
  return (Object.entries(OPERATIONS) as [OperationName, Operation][]).flatMap(([name, operation]) => {
    const { route } = operation;
    if (!route) return [];
    const input = operation.documentedInput?.() ?? operation.input;
    const fields = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }).properties as Endpoint['fields'];
    const pathFields = [...route.path.matchAll(PATH_FIELD)].map(([, field = '']) => field);
    const endpoint: Endpoint = {
      ...route,
      name,
      operation,
      status: CREATING.includes(name) ? 201 : 200,
      pathFields,
      input,
      fields,
    };
    return route.method === 'PATCH' ? [endpoint, { ...endpoint, method: 'PUT' as const }] : [endpoint];
  });
}
