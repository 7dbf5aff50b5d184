// A step's rules as they stand when it starts, with what the run knows of the steps above it.

import type { JobsAbove, LeftOutStep, ReuseRules } from '../job/reuse/rules.js';
import { laterEnd } from '../job/reuse/rules.js';
import type { Item } from '../plan/item.js';
import type { Trigger } from '../report/trigger.js';
import type { RunPlan } from './run-plan.js';
import type { RunState } from './run-state.js';
import { stepOf } from './run-state.js';

// Each costs a call to Fabric.
const MAX_TO_LIST = 20;
const NONE: JobsAbove = { toList: [] };

export function rulesAtStart(
  run: RunState,
  name: string,
  rules: ReuseRules,
  plan: Pick<RunPlan, 'force' | 'full'> & { trigger?: Trigger },
): ReuseRules {
  const off = plan.force || plan.full ? 'forced' : stepOf(run, name).failedBefore ? 'failedBefore' : undefined;
  if (off) return { ...rules, off };
  const freshForMs = plan.trigger === 'watch' ? undefined : rules.freshForMs;
  const covered = new Set(rules.sources?.map(({ ref }) => ref?.itemId));
  const isUnlisted = (item?: Item): boolean => !item || (item.kind === 'lakehouse' && !covered.has(item.itemId));
  const unlisted = [
    ...(run.graph.get(name) ?? [])
      .filter((above) => isUnlisted(stepOf(run, above).fabricItem))
      .map((above) => ownJob(run, above)),
    ...(stepOf(run, name).leftOutAbove ?? []).filter(({ item }) => isUnlisted(item)).map(lastJob),
  ];
  return {
    ...rules,
    freshForMs,
    above: freshForMs === undefined ? undefined : allAbove(run, name),
    unlisted: rules.sources && unlisted.reduce(merged, NONE),
  };
}

// Once a step below has started, nothing above it is run again, so the answer can be kept.
function allAbove(run: RunState, name: string): JobsAbove {
  const step = stepOf(run, name);
  step.jobsAbove ??= (run.graph.get(name) ?? []).reduce(
    (all, above) => merged(merged(all, ownJob(run, above)), allAbove(run, above)),
    leftOutJobs(step.leftOutAbove),
  );
  return step.jobsAbove;
}

function leftOutJobs(steps: LeftOutStep[] = []): JobsAbove {
  return steps.reduce((all, step) => {
    step.jobs ??= merged(lastJob(step), leftOutJobs(step.above));
    return merged(all, step.jobs);
  }, NONE);
}

function ownJob(run: RunState, name: string): JobsAbove {
  const { startsNoJob = false, jobEndedAt, fabricItem } = stepOf(run, name);
  if (jobEndedAt && !startsNoJob) return { latest: { step: name, endedAt: jobEndedAt }, toList: [] };
  return lastJob({ name, item: fabricItem, startsNoJob });
}

function lastJob({ name, item, startsNoJob }: Pick<LeftOutStep, 'name' | 'item' | 'startsNoJob'>): JobsAbove {
  if (startsNoJob) return NONE;
  return item ? { toList: [{ step: name, item }] } : { latest: { step: name }, toList: [] };
}

function merged(one: JobsAbove, other: JobsAbove): JobsAbove {
  const latest = laterEnd(one.latest, other.latest);
  const more = other.toList.filter(({ item }) => !one.toList.some((known) => known.item.itemId === item.itemId));
  const toList = more.length > 0 ? [...one.toList, ...more] : one.toList;
  return toList.length > MAX_TO_LIST ? { latest: { step: more[0]?.step ?? '' }, toList: [] } : { latest, toList };
}
