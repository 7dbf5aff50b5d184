import { z } from 'zod';
import { invalid } from '../engine/plan/invalid-chain.js';
import { isUrl, parsePortalUrl } from '../engine/plan/portal.js';
import * as replay from '../engine/replay/triggers.js';
import { plain } from '../engine/text/text.js';
import { dictionary, flag, mapping, parseFields, priority, scalar, text, texts } from './fields.js';
import { isMapping } from './parse-chain.js';
import type { ChainDocument, StepDocument } from './schema.js';
import { timeField } from './times.js';

export const runOptionsShape = {
  target: text("a target's name").optional().describe("Take variables from this one of the chain's targets."),
  vars: dictionary(scalar, 'a mapping from variables to their values').optional(),
  at: timeField.optional().describe("The run's time, for ${run.date} and ${run.time}. Default: when it starts."),
  select: texts('a step such as gold, +gold or silver+').optional().describe('Run only these steps.'),
  exclude: texts('a step such as gold, +gold or silver+').optional().describe('Leave these steps out.'),
  rerunFrom: text("a closed run's workflow id, or a chain's name", 1100)
    .optional()
    .describe('Redo only what did not succeed in that run.'),
  full: flag.optional().describe('Rebuild the views in full.'),
  force: flag.optional().describe('Refresh even where an earlier job could be reused.'),
  priority: priority.optional().describe("In place of the chain's own."),
  queue: flag.optional().describe('Wait for an open run of the chain, even under overlap: skip.'),
  includes: z
    .array(z.looseObject({}), 'Give a list of chains.')
    .optional()
    .describe("Chains that this one includes, in place of the worker's."),
  dryRun: flag.optional().describe('Resolve every name, and start no job.'),
};

export const chainField = z.union(
  [text("a chain's name"), z.looseObject({})],
  "Give a chain's name, or the chain itself.",
);

const requestSchema = mapping({ chain: chainField, ...runOptionsShape }, 'a request to run a chain');

export const rerunShape = {
  rerunFrom: runOptionsShape.rerunFrom.unwrap(),
  target: runOptionsShape.target,
  dryRun: runOptionsShape.dryRun,
  priority: runOptionsShape.priority,
};

const rerunSchema = mapping(rerunShape, 'a rerun, which without "chain" repeats the whole request of the earlier run');

/** A checked input. Only a rerun has no `chain`. */
export type ParsedRequest = Partial<z.output<typeof requestSchema>>;

/** Repeats an earlier run's whole request, and redoes what did not succeed. `target` helps to find it by its chain. */
export type RerunInput = z.input<z.ZodObject<typeof rerunShape>>;

/** A chain, by name or itself, with the options of one run. */
export interface RunRequest extends z.input<z.ZodObject<typeof runOptionsShape>> {
  chain: string | ChainDocument;
}

/** The input of `fabricRefreshChain`. */
export type RunInput = string | ChainDocument | RunRequest | RerunInput;

/** The input of `fabricRefreshLakehouse`. `workspace` may be left out only if `lakehouse` is a portal URL. */
export type LakehouseInput = Omit<
  StepDocument,
  | 'notebook'
  | 'pipeline'
  | 'semanticModel'
  | 'parameters'
  | 'dependsOn'
  | 'writes'
  | 'targetLag'
  | 'table'
  | 'newerThan'
  | 'chain'
  | 'select'
  | 'exclude'
  | 'defaultLakehouse'
  | 'compute'
  | 'refreshType'
  | 'tables'
> & {
  lakehouse: string;
};

export function parseRunInput(input: unknown): ParsedRequest {
  if (typeof input === 'string' || typeof input === 'number') return parseFields(requestSchema, { chain: input });
  if (!isMapping(input)) {
    throw invalid('The input is a chain\'s name in quotes, a chain, or { "chain": "NAME", "target": "prod" }.');
  }
  const isChain = !('chain' in input) && ('steps' in input || 'name' in input);
  // Other languages send an option that is not set as null.
  const given = Object.fromEntries(Object.entries(replay.upgradeInput(input)).filter(([, value]) => value !== null));
  if (!isChain && !('chain' in given) && 'rerunFrom' in given) return parseFields(rerunSchema, given);
  return parseFields(requestSchema, isChain ? { chain: input } : given);
}

/** One lakehouse runs as a chain of one step, named after it, and so keeps the same promises. */
export function chainOfOne(input: unknown): Record<string, unknown> {
  if (!isMapping(input) || input.lakehouse === undefined) {
    throw invalid('The input is one lakehouse step, such as { "workspace": "Sales", "lakehouse": "lh_gold" }.');
  }
  const written = String(input.lakehouse).trim();
  const name =
    plain((isUrl(written) && parsePortalUrl(written)?.itemId) || written)
      .slice(0, 80)
      .replace(/\p{Cs}$/u, '')
      .trim() || 'lakehouse';
  return { name, overlap: 'allow', steps: { [name]: input } };
}
