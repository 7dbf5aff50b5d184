// JSON Schemas of what crosses our boundary. Draft 7 is the newest that editors read in full.

import { z } from 'zod';
import { SPAN_PATTERN } from '../chain/durations.js';
import { durationText } from '../chain/fields.js';
import { nexusRequestSchema, nexusRerunSchema } from '../chain/nexus-input.js';
import { reportSchema } from '../chain/report-schema.js';
import { rerunShape, runOptionsShape } from '../chain/run-input.js';
import { chainSchema, folderSchema } from '../chain/schema.js';

type Json = z.core.JSONSchema.BaseSchema;

const target = 'draft-7';
const VARIABLE = '\\$\\{';

/** By file name. */
export function jsonSchemas(): Record<string, Json> {
  const { $schema, ...written } = asWritten(chainSchema);
  const { $schema: _, ...folder } = asWritten(folderSchema);
  const oneFolder: Json[] = [{ type: 'string' }, { type: 'number' }, folder];
  const lineage = orNull({
    description: chainSchema.shape.lineage.description,
    anyOf: [...oneFolder, { type: 'array', items: { anyOf: oneFolder }, minItems: 1 }],
  });
  const chain = {
    title: 'mlvchain chain',
    ...written,
    properties: { ...written.properties, lineage },
    anyOf: ['steps', 'lineage'].map((key) => ({ properties: { [key]: {} }, required: [key] })),
    patternProperties: { '^x-': {} },
  };
  const name: Json[] = [{ type: 'string', description: "The name of one of the worker's chains." }, { type: 'number' }];
  const nameOrChain: Json[] = [...name, { $ref: '#/definitions/chain' }];
  const request: Json = {
    type: 'object',
    properties: { chain: { anyOf: nameOrChain }, ...asWritten(z.object(runOptionsShape)).properties },
    required: ['chain'],
    additionalProperties: false,
  };
  return {
    'chain.json': { $schema, ...chain },
    'run-input.json': {
      $schema,
      title: 'Input of fabricRefreshChain',
      anyOf: [...nameOrChain, request, asWritten(z.strictObject(rerunShape))].map(
        ({ $schema: _, ...choice }) => choice,
      ),
      definitions: { chain },
    },
    'nexus-input.json': {
      $schema,
      title: 'Input of the Nexus operation refreshChain',
      anyOf: [...name, asWritten(nexusRequestSchema), asWritten(nexusRerunSchema)].map(
        ({ $schema: _, ...choice }) => choice,
      ),
    },
    'report.json': { $schema, title: 'mlvchain run report', ...z.toJSONSchema(reportSchema, { target }) },
  };
}

// zod sees a chain only after its variables are filled in and its empty keys dropped. An editor sees it before.
function asWritten(schema: z.ZodType): Json {
  const json = z.toJSONSchema(schema, {
    target,
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      if (zodSchema === durationText) jsonSchema.pattern = inAnyCase(SPAN_PATTERN);
    },
  });
  return JSON.parse(JSON.stringify(json), (_key, node: unknown) =>
    typeof node === 'object' && node !== null ? withEmptyKeys(withChoices(node as Json)) : node,
  );
}

// The enum is what an editor offers. The pattern takes the same words in any letter case, or a variable.
function withChoices(node: Json): Json {
  const { examples, type, ...rest } = node;
  if (type !== 'string' || !Array.isArray(examples)) return node;
  const choices = examples.map(String);
  return {
    ...rest,
    anyOf: [
      { type, enum: choices },
      { type, pattern: inAnyCase(choices.join('|').toLowerCase()) },
    ],
  };
}

// A JSON Schema's pattern takes no flags. The letter of an escape, such as \d, stays as it is.
function inAnyCase(pattern: string): string {
  const spelt = pattern.replace(/(?<!\\)[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
  return `^\\s*(${spelt})\\s*$|${VARIABLE}`;
}

function withEmptyKeys(node: Json): Json {
  if (node.type !== 'object' || !node.properties) return node;
  const entries = Object.entries(node.properties).map(([key, value]) =>
    typeof value === 'boolean' || node.required?.includes(key) ? [key, value] : [key, orNull(value)],
  );
  return { ...node, properties: Object.fromEntries(entries) };
}

function orNull({ description, ...value }: Json): Json {
  const choices = (value.anyOf ?? [value]).filter(({ type }) => type !== 'null');
  return { description, anyOf: [...choices, { type: 'null' }] };
}
