import { join } from 'node:path';
import type { SchemaObject } from 'ajv';
import type { Call } from '../../emulator/index.js';
import { documentAt, specFolder, violations } from './schemas.js';

/** One way in which a recorded call departs from the swagger. */
export interface Finding {
  call: Call;
  /** Such as `request/configuration/interval: maximum`. */
  text: string;
  value?: unknown;
}

interface Operation {
  file: string;
  method: string;
  template: string;
  pattern: string;
  spec: SchemaObject;
}

const operations = ['lakehouse', 'notebook', 'dataPipeline', 'sqlEndpoint', 'platform'].flatMap((folder) => {
  const file = join(specFolder, folder, 'swagger.json');
  const { basePath, paths } = documentAt(file);
  return Object.entries<SchemaObject>(paths).flatMap(([template, methods]) => {
    const pattern = `^${basePath}${template.split('?')[0].replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`;
    return Object.entries(methods).map(
      ([method, spec]): Operation => ({ file, method: method.toUpperCase(), template, pattern, spec }),
    );
  });
});

// The swagger calls any operation's result a file. Ours are all syncs, whose result it gives on the sync's own 200.
const syncResult = { $ref: '../sqlEndpoint/definitions.json#/definitions/TableSyncStatuses' };
const headersWeRead = ['location', 'retry-after', 'x-ms-operation-id'];

function operationOf({ method, path }: Call): Operation | undefined {
  return operations.find((each) => each.method === method && new RegExp(each.pattern, 'i').test(path));
}

export function findingsIn(call: Call): Finding[] {
  const operation = operationOf(call);
  if (!operation) return [{ call, text: 'route: unknown' }];
  const { file, pattern, spec } = operation;
  const findings: Finding[] = [];
  const note = (text: string, value?: unknown) => findings.push({ call, text, value });
  const check = (place: string, schema: SchemaObject, value: unknown) => {
    for (const { instancePath, keyword, params, data } of violations(schema, file, value)) {
      const key = params.missingProperty ?? params.additionalProperty;
      note(`${place}${instancePath}: ${keyword}${key ? ` ${key}` : ''}`, data);
    }
  };
  // Paths, queries and headers are all text on the wire.
  const checkText = (place: string, schema: SchemaObject, text: string) =>
    check(place, schema, schema.type !== 'string' && /^(\d+|true|false)$/.test(text) ? JSON.parse(text) : text);

  if (!new RegExp(pattern).test(call.path)) note('route: letter case');
  const given = { path: new RegExp(pattern, 'i').exec(call.path).groups, query: call.query };
  const parameters: SchemaObject[] = spec.parameters ?? [];
  for (const parameter of parameters) {
    const place = parameter.in === 'body' ? 'request' : `${parameter.in} ${parameter.name}`;
    const value = parameter.in === 'body' ? call.body : given[parameter.in]?.[parameter.name];
    if (value === undefined) {
      if (parameter.required) note(`${place}: missing`);
    } else if (parameter.in === 'body') check(place, parameter.schema, value);
    else checkText(place, parameter, value);
  }
  for (const name of Object.keys(call.query)) {
    if (!parameters.some((each) => each.in === 'query' && each.name === name)) note(`query ${name}: undeclared`);
  }
  if (call.body !== undefined && !parameters.some((each) => each.in === 'body')) note('request: undeclared', call.body);

  const response = spec.responses[call.status] ?? (call.status >= 400 ? spec.responses.default : undefined);
  if (!response) return [...findings, { call, text: `status ${call.status}: undeclared` }];
  const headers = new Map(
    Object.entries<SchemaObject>(response.headers ?? {}).map(([name, schema]) => [name.toLowerCase(), schema]),
  );
  for (const name of new Set([...headers.keys(), ...headersWeRead])) {
    const value = call.responseHeaders[name];
    if (value === undefined) {
      // A poll's headers come and go with its state. Any other status sends all that it declares.
      if (headers.has(name) && call.status !== 200) note(`header ${name}: missing`);
    } else if (headers.has(name)) checkText(`header ${name}`, headers.get(name), value);
    else note(`header ${name}: undeclared`);
  }
  const schema = response.schema?.type === 'file' ? syncResult : response.schema;
  if (schema) check('response', schema, call.responseBody);
  else if (call.responseBody !== undefined) note('response: undeclared');
  return findings;
}
