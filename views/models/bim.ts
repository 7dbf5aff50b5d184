import { z } from 'zod';
import { parseJson } from '../source/files.js';
import type { Formula, ModelDefinition } from './definition.js';

const linesSchema = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join('\n'))]);

const sourceSchema = z.object({
  type: z.string().default('query'),
  expression: linesSchema.optional(),
  entityName: z.string().optional(),
  schemaName: z.string().optional(),
  expressionSource: z.string().optional(),
});

const tableSchema = z.object({
  name: z.string(),
  partitions: z.array(z.object({ source: sourceSchema })).default([]),
  refreshPolicy: z.object({ sourceExpression: linesSchema.optional() }).optional(),
});

const bimSchema = z.object({
  model: z.object({
    tables: z.array(tableSchema).default([]),
    expressions: z.array(z.object({ name: z.string(), expression: linesSchema })).default([]),
  }),
});

/** Reads a `model.bim`. Lines are not kept, so messages name the table. */
export function readBim(file: string, text: string): ModelDefinition {
  const { model } = parseJson(text, bimSchema, `${file}: The file`);
  const at = { file, line: 1 };
  const formula = (text: string | undefined): Formula | undefined => (text === undefined ? undefined : { text, at });
  return {
    tables: model.tables.map(({ name, partitions, refreshPolicy }) => ({
      name,
      at,
      partitions: partitions.map(({ source: { type, expression, ...entity } }) => ({
        kind: type,
        at,
        formula: formula(expression),
        ...entity,
      })),
      refreshPolicy: formula(refreshPolicy?.sourceExpression),
    })),
    expressions: new Map(model.expressions.map(({ name, expression }) => [name, { text: expression, at }])),
  };
}
