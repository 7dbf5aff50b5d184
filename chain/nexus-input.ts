import type { z } from 'zod';
import { invalid } from '../engine/plan/invalid-chain.js';
import { mapping, parseFields, text } from './fields.js';
import { NEXUS_RULE, refuseUnlessNamed } from './named-only.js';
import { isMapping } from './parse-chain.js';
import { runOptionsShape } from './run-input.js';

// Named one by one, so that a new option of a run is not offered to other namespaces by accident.
const { target, vars, select, exclude, rerunFrom, full, priority, dryRun } = runOptionsShape;
const chain = text("a chain's name").describe("The name of one of the worker's chains.");

export const nexusRequestSchema = mapping(
  { chain, target, vars, select, exclude, rerunFrom, full, priority, dryRun },
  'a request to run a named chain',
);

export const nexusRerunSchema = mapping({ rerunFrom: rerunFrom.unwrap(), target, priority, dryRun }, 'a rerun');

/** A Nexus caller has just written data, so its run is never skipped, and reuses no earlier job. */
export const NEXUS_OPTIONS = { queue: true, force: true };

/** The input of the Nexus operation `refreshChain`: a chain's name, that with options, or a run to repeat. */
export type RefreshChainInput = string | z.input<typeof nexusRequestSchema> | z.input<typeof nexusRerunSchema>;

export type NexusRequest = Partial<z.output<typeof nexusRequestSchema>>;

export function parseNexusInput(input: unknown): NexusRequest {
  if (typeof input === 'string' || typeof input === 'number') return parseFields(nexusRequestSchema, { chain: input });
  if (!isMapping(input)) throw invalid('The input is a chain\'s name, or { "chain": "NAME", "target": "prod" }.');
  // Other languages send an option that is not set as null.
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  refuseUnlessNamed('steps' in given ? { chain: given } : given, NEXUS_RULE);
  return parseFields('rerunFrom' in given && !('chain' in given) ? nexusRerunSchema : nexusRequestSchema, given);
}
