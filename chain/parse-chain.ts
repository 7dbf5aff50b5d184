import { z } from 'zod';
import { type Chain, MAX_STEPS, type Step } from '../engine/plan/chain.js';
import { findCycle, graphOf } from '../engine/plan/graph.js';
import { type ChainProblem, InvalidChainError, invalid, MAX_SHOWN } from '../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../engine/plan/names.js';
import { plain } from '../engine/text/text.js';
import { parseFields } from './fields.js';
import type { Included, TimedChain } from './includes.js';
import { includedSteps } from './includes.js';
import { parseStep } from './parse-step.js';
import { checkLosesNoDate } from './run-time.js';
import { chainSchema } from './schema.js';
import { fillVariables, type VariableOptions } from './variables.js';

const MAX_STEP_NAME = 80;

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
  if (count === 0) throw invalid('The chain has no steps. Add one, such as bronze: { lakehouse: NAME }.', ['steps']);
  checkStepCount(count ?? 0);
  const {
    filled,
    timedKeys,
    known: variables,
    asked,
    checkOverrides,
    target: ownTarget,
  } = fillVariables(document, options);
  const wantedTarget = ownTarget ?? options.target;
  const written = parseFields(chainSchema, filled);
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
  const included = expandIncludes(written.steps, (name) => {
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
  const names = [...Object.keys(written.steps), ...[...included.keys()].flatMap(stepsOf)];
  const known = new Set(names);

  const problems: ChainProblem[] = [];
  const steps: Record<string, Step> = {};
  for (const [name, step] of Object.entries(written.steps)) {
    try {
      checkStepName(name);
      const dependsOn = (step.dependsOn ?? [])
        .map((wanted, index) =>
          known.has(wanted) ? wanted : stepMeant(wanted, names, ['steps', name, 'dependsOn', index]),
        )
        .flatMap(stepsOf);
      for (const [inner, own] of Object.entries(included.get(name)?.steps ?? {})) {
        steps[inner] = { ...own, dependsOn: [...new Set([...own.dependsOn, ...dependsOn])] };
      }
      if (!included.has(name))
        steps[name] = parseStep({ ...step, dependsOn: [...new Set(dependsOn)] }, written, ['steps', name]);
    } catch (error) {
      if (!(error instanceof InvalidChainError)) throw error;
      problems.push(...error.problems);
      if (problems.length >= MAX_SHOWN) break;
    }
  }
  if (problems.length > 0) throw new InvalidChainError(problems);
  checkAcyclic(steps);

  if (written.targetLag && !Object.values(steps).some(({ sources }) => sources)) {
    throw invalid(
      'No step has "sources", so there is nothing to watch. "mlvchain lineage --chain --sources" writes them.',
      ['targetLag'],
    );
  }

  // A key outside the steps, such as `workspace`, may bear on any of them.
  const timedSteps = new Set([
    ...(timedKeys.some(([key]) => key !== 'steps')
      ? Object.keys(steps)
      : timedKeys.flatMap(([, step]) => stepsOf(`${step}`))),
    ...[...included.values()].flatMap((one) => one.timedSteps),
  ]);
  const leftOut = [...included.values()].flatMap((one) => Object.entries(one.leftOut));
  const { name, description, targetLag, priority, warnAfter, dueBy, schedule } = written;
  const chain: Chain = {
    name,
    ...(description && { description }),
    concurrency: written.concurrency ?? 4,
    onFailure: written.onFailure ?? 'continue',
    holdFor: written.holdFor ?? '12h',
    overlap: written.overlap ?? 'wait',
    ...(priority && { priority }),
    ...(targetLag && { targetLag }),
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

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function expandIncludes(
  steps: z.output<typeof chainSchema>['steps'],
  read: (chain: string) => TimedChain,
): Map<string, Included> {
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
