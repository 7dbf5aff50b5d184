import { basename } from 'node:path';
import { chainEntries, type NamedChains } from '../chain/chain-folder.js';
import { type ChainSource, parseSource } from '../chain/chain-text.js';
import { includesChains } from '../chain/includes.js';
import type { VariableOptions } from '../chain/variables.js';
import type { Chain, LakehouseStep } from '../engine/plan/chain.js';
import { InvalidChainError, unlessInvalid } from '../engine/plan/invalid-chain.js';
import type { RunPlan } from '../engine/run/run-plan.js';
import type { ItemRecord } from '../freshness/record.js';
import { shortKey } from '../runs/job-work.js';
import { addToRecord, type Records } from '../runs/records.js';
import { knownViews, recordOnce } from './known-views.js';
import { type KnownViews, withExports } from './with-exports.js';

const MAX_CACHED = 2000;
/** By a chain's file and target. `from` is the reading of its export, where they depend only on that and its `text`. */
const cache = new Map<string, { text: string; from: unknown; gates: LakehouseStep[] }>();

/** The steps with a gate that holds readers back: the run's own, and those of the worker's chains for the same target. */
export async function gatedSteps(
  { chain, target, gatedSteps: own }: Pick<RunPlan, 'chain' | 'target' | 'gatedSteps'>,
  worker: Records & { chains?: NamedChains; target?: string },
  readOnce = recordOnce(worker),
): Promise<LakehouseStep[]> {
  const options = { defaultTarget: target ?? worker.target, at: new Date().toISOString() };
  const entries = await chainEntries(worker.chains ?? [], options).catch(unlessInvalid);
  const record: ItemRecord = entries?.length === 0 ? {} : await readOnce();
  const ofTarget = `${shortKey([options.defaultTarget])}/`;
  const known = knownViews(worker, 'worker', readOnce);
  const changed: ItemRecord['gates'] = {};
  const steps = [...(own ?? stepsWithGate(chain))];
  // While the folder itself cannot be read, every gate that it has had stands.
  for (const [place, gates] of entries ? [] : Object.entries(record.gates ?? {}))
    if (place.startsWith(ofTarget)) steps.push(...gates.steps);
  for (const { name, origin, source } of entries ?? []) {
    const place = ofTarget + shortKey([typeof worker.chains === 'string' ? basename(origin) : name]);
    const { at = 0, steps: last = [] } = record.gates?.[place] ?? {};
    // A slip in a file, or an export that is being deployed, must not lift its gates.
    const gates = (await gatesOf(place, source, options, last.length > 0, known).catch(unlessInvalid)) ?? last;
    // The worker that wrote the last ones may have a faster clock.
    if (shortKey(gates) !== shortKey(last)) changed[place] = { at: Math.max(Date.now(), at + 1), steps: gates };
    // The run may have been sent with an edited file, whose gates then stand.
    if (name !== chain.name) steps.push(...gates);
  }
  if (Object.keys(changed).length > 0) await addToRecord(worker, undefined, { gates: changed });
  const key = ({ workspace, lakehouse, views, definition, quality }: LakehouseStep): string =>
    JSON.stringify([workspace, lakehouse, views, definition, quality]);
  return [...new Map(steps.map((step) => [key(step), step])).values()];
}

async function gatesOf(
  place: string,
  source: ChainSource | InvalidChainError,
  options: VariableOptions,
  hadGates: boolean,
  known: KnownViews,
): Promise<LakehouseStep[]> {
  if (source instanceof InvalidChainError) throw source;
  const text = JSON.stringify(source.document);
  // Most chains have no gate, and need not be checked in full for every run. A misspelt key must not lift one, though.
  if (!hadGates && !/"(quality|chain)":/.test(text)) return [];
  const read = await withExports(source, options, known);
  const from: unknown = Object(read.document).$export;
  const cached = cache.get(place);
  if (cached && cached.from === from && cached.text === text) return cached.gates;
  const { chain } = parseSource(read, options);
  const gates = stepsWithGate(chain);
  if (cache.size >= MAX_CACHED) cache.clear();
  if (from && !chain.usesRunTime && !includesChains(source.document)) cache.set(place, { text, from, gates });
  return gates;
}

/** A derived view with a gate counts as a step of its own. */
export function stepsWithGate({ steps, leftOut }: Chain): LakehouseStep[] {
  return Object.values({ ...leftOut, ...steps }).flatMap((step) => {
    if (!('lakehouse' in step) || step.optional) return [];
    const { derived = {}, needs, ...rest } = step;
    const bare = { ...rest, dependsOn: [], sources: undefined };
    const ofViews = Object.entries(derived).flatMap(([view, { quality }]) =>
      quality ? [{ ...bare, views: [view], quality }] : [],
    );
    return step.quality ? [bare] : ofViews;
  });
}
