import { allChains, type NamedChains } from '../chain/chain-folder.js';
import { parseSource } from '../chain/chain-text.js';
import type { Chain, LakehouseStep } from '../engine/plan/chain.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import type { RunPlan } from '../engine/run/run-plan.js';

/** The steps with a gate that holds readers back: the run's own, and those of the worker's chains for the same target. */
export async function gatedSteps(
  { chain, target }: Pick<RunPlan, 'chain' | 'target'>,
  worker: { chains?: NamedChains; target?: string },
): Promise<LakehouseStep[]> {
  const options = { defaultTarget: target ?? worker.target, at: new Date().toISOString() };
  const sources = await allChains(worker.chains ?? [], options).catch(unlessInvalid);
  const others = (sources ?? []).flatMap((source) => {
    // Most chains have no gate, and need not be checked in full for every run.
    if (!/"(quality|chain)":/.test(JSON.stringify(source.document))) return [];
    try {
      const other = parseSource(source, options).chain;
      // The run may have been sent with an edited file, whose gates then stand.
      return other.name === chain.name ? [] : [other];
    } catch (error) {
      return unlessInvalid(error) ?? [];
    }
  });
  const steps = [chain, ...others].flatMap(stepsWithGate);
  const key = ({ workspace, lakehouse, views, definition, quality }: LakehouseStep): string =>
    JSON.stringify([workspace, lakehouse, views, definition, quality]);
  return [...new Map(steps.map((step) => [key(step), step])).values()];
}

function stepsWithGate({ steps, leftOut }: Chain): LakehouseStep[] {
  return Object.values({ ...leftOut, ...steps }).flatMap((step) =>
    'lakehouse' in step && step.quality && !step.optional ? [{ ...step, dependsOn: [], sources: undefined }] : [],
  );
}

// A chain that is broken, or lacks this target, fails its own runs and no other's.
function unlessInvalid(error: unknown): undefined {
  if (!(error instanceof InvalidChainError)) throw error;
}
