import { z } from 'zod';
import { type Chain, MAX_CHAIN_BYTES, MAX_STEPS, type Step } from '../engine/plan/chain.js';
import { findCycle, graphOf } from '../engine/plan/graph.js';
import {
  type ChainProblem,
  InvalidChainError,
  invalid,
  type KeyPath,
  MAX_SHOWN,
} from '../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../engine/plan/names.js';
import { plain } from '../engine/text/text.js';
import { deriveSteps, type Wish } from './derived/derive-steps.js';
import { type Exported, exportedOf } from './derived/exported.js';
import { modelSources } from './derived/model-sources.js';
import { isDerived } from './derived/step-views.js';
import { ownViews } from './derived/view-entries.js';
import { parseFields } from './fields.js';
import type { Included, TimedChain } from './includes.js';
import { includedSteps } from './includes.js';
import { checkLags } from './lags.js';
import { parseStep } from './parse-step.js';
import { checkLosesNoDate } from './run-time.js';
import { chainSchema, type WrittenChain } from './schema.js';
import { fillVariables, type VariableOptions } from './variables.js';

const MAX_STEP_NAME = 80;

type WrittenSteps = NonNullable<WrittenChain['steps']>;

/** Reads the chain `name` for the chain `by`. */
export type ReadIncluded = (name: string, by: string, options: VariableOptions) => TimedChain;

export interface ParsedChain {
  chain: Chain;
  /** The target that was applied, as the chain spells it. */
  target?: string;
}

/** Checks a chain as written, fills in its variables and applies its defaults. Throws `InvalidChainError`. */
export function parseChain(document: unknown, options: VariableOptions = {}): ParsedChain {
  const { chain, target } = parseChainWith(document, options, (name) => {
    throw invalid(`Only a chain file or a worker's chain can include "${name}".`);
  });
  return { chain, target };
}

export function parseChainWith(
  document: unknown,
  options: VariableOptions,
  readIncluded: ReadIncluded,
): ParsedChain & TimedChain {
  if (!isMapping(document)) throw invalid('Expected a chain: a mapping with a name and steps.');
  const count = isMapping(document.steps) ? Object.keys(document.steps).length : undefined;
  checkStepCount(count ?? 0);
  const {
    filled,
    timedKeys,
    viewNames,
    known: variables,
    asked,
    checkOverrides,
    target: ownTarget,
  } = fillVariables(document, options);
  const wantedTarget = ownTarget ?? options.target;
  const { steps: writtenSteps = {}, ...written } = parseFields(chainSchema, filled);
  if (!count && !written.lineage)
    throw invalid('The chain has no steps. Add one, such as bronze: { lakehouse: NAME }, or "lineage: FOLDER".', [
      'steps',
    ]);
  const exported = exportedOf(document.$export, written);
  const views = exported ? ownViews(exported, written.views ?? {}, viewNames) : [];
  const forIncluded = {
    ...options,
    vars: undefined,
    asked,
    target: undefined,
    defaultTarget: wantedTarget ?? options.defaultTarget,
    ...(wantedTarget !== undefined && { targetOf: written.name }),
    timeZone: options.timeZone ?? written.schedule?.timeZone ?? 'UTC',
  };
  const below = new Set<TimedChain>();
  const included = expandIncludes(writtenSteps, (name) => {
    const chain = readIncluded(name, written.name, forIncluded);
    below.add(chain);
    return chain;
  });
  // A chain without targets has those of the chains that it includes, so that its runs and schedules name the target.
  const target = ownTarget ?? [...below].find((chain) => chain.target !== undefined)?.target;
  checkOverrides(
    [...below].flatMap((chain) => [...chain.variables]),
    target,
  );
  const stepsOf = (name: string): string[] => Object.keys(included.get(name)?.steps ?? { [name]: true });
  const names = [...Object.keys(writtenSteps), ...[...included.keys()].flatMap(stepsOf)];
  const known = new Set(names);

  const problems: ChainProblem[] = [];
  const typed: Record<string, Step> = {};
  const wishes: Wish[] = [];
  const hasViews = exported || [...included.values()].some((one) => Object.values(one.steps).some(isDerived));
  for (const [name, step] of Object.entries(writtenSteps)) {
    try {
      checkStepName(name);
      const dependsOn = (step.dependsOn ?? [])
        .flatMap((wanted, index) => {
          if (known.has(wanted)) return [wanted];
          const path = ['steps', name, 'dependsOn', index];
          if (!hasViews || sameNames(wanted, names).length > 0) return [stepMeant(wanted, names, path)];
          wishes.push({ steps: stepsOf(name), wanted, path });
          return [];
        })
        .flatMap(stepsOf);
      for (const [inner, own] of Object.entries(included.get(name)?.steps ?? {})) {
        typed[inner] = { ...own, dependsOn: [...new Set([...own.dependsOn, ...dependsOn])] };
      }
      if (!included.has(name))
        typed[name] = typedStep(step, [...new Set(dependsOn)], written, exported, ['steps', name]);
    } catch (error) {
      if (!(error instanceof InvalidChainError)) throw error;
      problems.push(...error.problems);
      if (problems.length >= MAX_SHOWN) break;
    }
  }
  if (problems.length > 0) throw new InvalidChainError(problems);
  checkAcyclic(typed);
  const steps = deriveSteps({ exported, views, typed, wishes, defaults: written.defaults });
  if (steps !== typed) checkDerived(steps);

  checkLags({ steps, targetLag: written.targetLag });

  // A key outside the steps, such as `workspace`, may bear on any of them.
  const timedSteps = new Set([
    ...(timedKeys.some(([key]) => key !== 'steps')
      ? Object.keys(steps)
      : timedKeys.flatMap(([, step]) => stepsOf(`${step}`))),
    ...[...included.values()].flatMap((one) => one.timedSteps),
  ]);
  const leftOut = [...included.values()].flatMap((one) => Object.entries(one.leftOut));
  const { name, description, targetLag, owner, priority, warnAfter, dueBy, schedule } = written;
  const chain: Chain = {
    name,
    ...(description && { description }),
    concurrency: written.concurrency ?? 4,
    onFailure: written.onFailure ?? 'continue',
    holdFor: written.holdFor ?? '12h',
    overlap: written.overlap ?? 'wait',
    ...(priority && { priority }),
    ...(targetLag && { targetLag }),
    ...(owner && { owner }),
    ...(warnAfter && { warnAfter }),
    ...(dueBy && { dueBy }),
    ...(target !== ownTarget && { inheritsTarget: true }),
    ...(timedSteps.size > 0 && { usesRunTime: true }),
    ...(schedule && { schedule: { cron: schedule.cron, timeZone: schedule.timeZone ?? 'UTC' } }),
    steps,
    ...(leftOut.length > 0 && { leftOut: Object.fromEntries(leftOut) }),
  };
  checkLosesNoDate(chain);
  return { chain, target, timedSteps, variables };
}

function typedStep(
  written: WrittenSteps[string],
  dependsOn: string[],
  chain: WrittenChain,
  exported: Exported | undefined,
  path: KeyPath,
): Step {
  if (!exported || written.sources || written.semanticModel === undefined)
    return parseStep({ ...written, dependsOn }, chain, path);
  const { maxAge, ...rest } = written;
  const step = parseStep({ ...rest, dependsOn }, chain, path);
  const { sources } =
    'semanticModel' in step ? modelSources(step, exported, Boolean(written.dependsOn?.length), path) : step;
  return sources ? { ...step, sources, ...(maxAge && { maxAge }) } : parseStep({ ...written, dependsOn }, chain, path);
}

function checkDerived(steps: Record<string, Step>): void {
  const count = Object.keys(steps).length;
  if (count === 0) throw invalid('Every view is external, so the chain has nothing to refresh.', ['views']);
  checkStepCount(count);
  checkAcyclic(steps);
  // The run checks its bytes as well, but by then nobody is at hand to read the error.
  if (JSON.stringify(steps).length > MAX_CHAIN_BYTES * 1.5)
    throw invalid('With its views and all that they read, the chain is over 1.5 MiB. Split it.');
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function expandIncludes(steps: WrittenSteps, read: (chain: string) => TimedChain): Map<string, Included> {
  const included = new Map<string, Included>();
  const names = new Set(Object.keys(steps));
  for (const [name, step] of Object.entries(steps).filter(([, { chain }]) => chain !== undefined)) {
    included.set(name, includedSteps(name, step, read));
    for (const inner of Object.keys(included.get(name)?.steps ?? {})) {
      if (names.has(inner)) throw invalid(`Two steps would be called "${inner}". Rename one.`, ['steps', name]);
      checkStepName(inner);
      checkStepCount(names.add(inner).size - included.size);
    }
  }
  return included;
}

function checkStepCount(count: number): void {
  if (count > MAX_STEPS)
    throw invalid(`The chain has ${count} steps, and the limit is ${MAX_STEPS}. Split it.`, ['steps']);
}

function checkStepName(name: string): void {
  if (name === '' || name.length > MAX_STEP_NAME || plain(name).trim() !== name) {
    throw invalid(`A step's name is 1 to ${MAX_STEP_NAME} visible characters on one line. Rename it.`, ['steps', name]);
  }
}

function stepMeant(wanted: string, names: string[], path: (string | number)[]): string {
  const [name, other] = sameNames(wanted, names);
  if (name !== undefined && other === undefined) return name;
  const fix = wanted.includes(',') ? `Put several steps in brackets: [${wanted}].` : suggestion(wanted, names);
  throw invalid(`Unknown step "${wanted}". ${fix}`, path);
}

function checkAcyclic(steps: Record<string, Step>): void {
  const cycle = findCycle(graphOf(steps));
  if (!cycle) return;
  const message = `These steps wait for each other: ${cycle.join(' -> ')}. Remove one of the dependencies.`;
  throw invalid(message, ['steps', cycle[0] ?? '', 'dependsOn']);
}

/** A chain's name and target, without checking its steps. */
export function identify(
  document: Record<string, unknown>,
  options: VariableOptions,
): { name: string; target?: string } {
  const { filled, target } = fillVariables(document, options);
  return {
    name: parseFields(z.looseObject({ name: chainSchema.shape.name }), filled).name,
    target: target ?? options.target,
  };
}
