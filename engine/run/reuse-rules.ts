// A step's rules as they stand when it starts, with what the run knows of the steps above it.

import type { JobsAbove, LeftOutStep, ReuseRules } from '../job/reuse/rules.js';
import { laterEnd } from '../job/reuse/rules.js';
import type { Trigger } from '../report/trigger.js';
import type { RunPlan } from './run-plan.js';
import type { RunState } from './run-state.js';
import { stepOf } from './run-state.js';

// Each costs a call to Fabric.
const MAX_TO_LIST = 20;
const MAX_TABLES = 200;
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
  const covered = new Set(rules.sources?.flatMap(({ ref, key }) => [ref?.itemId, key]));
  const isUnlisted = ({ item, table }: Pick<LeftOutStep, 'item' | 'table'>): boolean =>
    !item || (item.kind === 'lakehouse' && !covered.has(table?.key ?? item.itemId));
  const unlisted = [
    ...(run.graph.get(name) ?? [])
      .filter((above) => isUnlisted(stepOf(run, above).output ?? {}))
      .map((above) => ownJob(run, above)),
    ...(stepOf(run, name).leftOutAbove ?? []).filter(isUnlisted).map(lastJob),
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
  const { jobEndedAt, output } = stepOf(run, name);
  return jobEndedAt ? { latest: { step: name, endedAt: jobEndedAt }, toList: [] } : lastJob({ name, ...output });
}

function lastJob({ name, item, table }: Pick<LeftOutStep, 'name' | 'item' | 'table'>): JobsAbove {
  if (table) return { toList: [], tables: [{ ...table, step: name }] };
  return item ? { toList: [{ step: name, item }] } : { latest: { step: name }, toList: [] };
}

function merged(one: JobsAbove, other: JobsAbove): JobsAbove {
  const latest = laterEnd(one.latest, other.latest);
  const more = other.toList.filter(({ item }) => !one.toList.some((known) => known.item.itemId === item.itemId));
  const toList = more.length > 0 ? [...one.toList, ...more] : one.toList;
  const moreTables = other.tables?.filter(({ key }) => !one.tables?.some((known) => known.key === key)) ?? [];
  const tables = moreTables.length > 0 ? [...(one.tables ?? []), ...moreTables] : one.tables;
  if (toList.length <= MAX_TO_LIST && (tables?.length ?? 0) <= MAX_TABLES) return { latest, toList, tables };
  return { latest: { step: (more[0] ?? moreTables[0])?.step ?? '' }, toList: [] };
}
