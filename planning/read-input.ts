import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { NamedChains } from '../chain/chain-folder.js';
import { findChain, includedFinder } from '../chain/chain-folder.js';
import type { ChainSource } from '../chain/chain-text.js';
import { parseSource } from '../chain/chain-text.js';
import { selectIn } from '../chain/derived/select-views.js';
import { isDerived } from '../chain/derived/step-views.js';
import { includesChains } from '../chain/includes.js';
import { NEXUS_RULE, refuseUnlessNamed, WORKER_RULE } from '../chain/named-only.js';
import { NEXUS_OPTIONS } from '../chain/nexus-input.js';
import { asPlainNumber } from '../chain/parameters.js';
import { isMapping } from '../chain/parse-chain.js';
import type { ParsedRequest } from '../chain/run-input.js';
import { chainOfOne, parseRunInput } from '../chain/run-input.js';
import { instantOf, isRelative } from '../chain/times.js';
import type { VariableOptions } from '../chain/variables.js';
import { timingFor } from '../engine/call/call-result.js';
import type { Step } from '../engine/plan/chain.js';
import { MAX_CHAIN_BYTES } from '../engine/plan/chain.js';
import { InvalidChainError, invalid } from '../engine/plan/invalid-chain.js';
import type { AlertRoutes } from '../engine/report/alert.js';
import type { RunReport } from '../engine/report/report.js';
import type { RunKey } from '../engine/report/run-label.js';
import { varsWithinBudget } from '../engine/report/size-budget.js';
import type { InputKind, InputResult, RunFacts, RunOrigin, RunPlan } from '../engine/run/run-plan.js';
import { isoTime } from '../engine/text/duration.js';
import { wellFormed } from '../engine/text/text.js';
import { SearchAttribute } from '../engine/wire-names.js';
import type { RunSearch } from '../runs/find-runs.js';
import { jobQueueOf, readQueue } from '../runs/queues.js';
import { refuseIfMisleading, requestToRepeat, runToCarry } from '../runs/rerun.js';
import { isSameName } from '../runs/which-run.js';
import { gatedSteps, stepsWithGate } from './gated-steps.js';
import { knownViews, recordOnce } from './known-views.js';
import { dueAtOf, forBackfill, scheduledStart } from './run-time.js';
import type { SparkLimits } from './spark-limits.js';
import { type KnownViews, withExports } from './with-exports.js';

export interface InputOptions {
  client: Client;
  taskQueue: string;
  /** The workflow that asks. */
  asker?: RunKey;
  chains?: NamedChains;
  namedChainsOnly?: boolean;
  target?: string;
  requestTimeoutMs: number;
  alertRoutes: AlertRoutes;
  sparkLimits?: SparkLimits;
}

/** `narrowed`: a selected step has only some of its views. */
type Plan = RunPlan & { narrowed?: boolean };

const ASK_TEMPORAL_MS = 5000;

/** Turns a run's input into its plan, or into the reason why it is refused. */
export async function readInput(
  input: unknown,
  as: InputKind,
  { at, ...origin }: RunOrigin & { at: string },
  options: InputOptions,
): Promise<InputResult> {
  const { trigger } = origin;
  const start = await scheduledStart(options.client, at, origin);
  const backfill = trigger === 'backfill' || start === 'backfill';
  const rule = trigger === 'nexus' ? NEXUS_RULE : options.namedChainsOnly ? WORKER_RULE : undefined;
  // It is filled in as the input is read, so that a run that is refused still says all that it can.
  const facts: RunFacts = {
    label: { ...askedFor(input), at, refused: true, backfill: backfill || undefined },
    hasSearchAttributes: await hasSearchAttributes(options.client),
    alertRoutes: options.alertRoutes,
  };
  if (start === 'repeated')
    return { passedOver: true, facts: { ...facts, label: { ...askedFor(input), at, repeatedStart: true } } };
  try {
    const request = parseRunInput(as === 'chain' ? input : chainOfOne(input));
    if (rule) refuseUnlessNamed(request, rule);
    if (request.chain === undefined) return { repeat: await repeated(request, options, rule) };
    if (trigger === 'nexus') Object.assign(request, NEXUS_OPTIONS);
    const record = recordOnce(options);
    const source = await sourceOf(
      request,
      { ...options, namedChainsOnly: rule !== undefined },
      knownViews(options, 'worker', record),
    );
    let plan = planOf(source, { ...request, at: request.at ?? at }, options);
    if (request.at !== undefined) {
      // `yesterday` counts from the run's start, however much later a worker reads it.
      facts.label.at = isoTime(instantOf(request.at, plan.chain.schedule?.timeZone, Date.parse(at)));
      if (isRelative(request.at)) plan = planOf(source, { ...request, at: facts.label.at }, options);
    }
    const leavesOut = plan.narrowed || Object.keys(plan.selected).length < Object.keys(plan.chain.steps).length;
    // A watch leaves out what is within its lag, and says so if it leaves out more.
    const partial = (trigger === 'watch' ? origin.partial : leavesOut) || undefined;
    Object.assign(facts.label, { chain: plan.chain.name, target: plan.target, partial, refused: undefined });
    facts.vars = request.vars && varsWithinBudget(request.vars);
    if (request.rerunFrom !== undefined) {
      const rerunFrom = await takeOver(request.rerunFrom, request, plan, facts, options);
      // Only the chain says which run is meant, so it is read again, with that run's time.
      plan = { ...planOf(source, { ...request, at: facts.label.at }, options), rerunFrom };
    }
    const dueAt = dueAtOf(plan.chain, facts.label);
    // A run that is asked for a time whose deadline had passed fills in the past, and is not late.
    const isPast =
      (request.at ?? request.rerunFrom) !== undefined && dueAt !== undefined && dueAt < (origin.startedAt ?? at);
    if (!isPast) facts.label.dueAt = dueAt;
    // The locks on views keep a derived chain's runs apart, so a long run for one output holds up no other.
    if (trigger === 'watch' && Object.values(plan.chain.steps).some(isDerived)) plan.chain.overlap = 'allow';
    plan.gatedSteps = await gatedSteps(plan, options, record);
    plan.inWindow = trigger !== 'manual' && !plan.dryRun && (await isWindowOpen(options));
    return { ...plan, chain: trigger === 'backfill' ? forBackfill(plan.chain) : plan.chain, facts };
  } catch (error) {
    if (error instanceof InvalidChainError) return { invalid: error.message, facts };
    throw error;
  }
}

/** Gives a rerun the time of the run that it stands on, and resolves with that run's full id. */
async function takeOver(
  rerunFrom: string,
  request: ParsedRequest,
  plan: Plan,
  { label }: RunFacts,
  options: InputOptions,
): Promise<string> {
  const rerun = { rerunFrom, chain: plan.chain.name, target: plan.target, vars: request.vars };
  const { run, report } = await runToCarry(options.client, rerun, ownSearch(options, plan.target));
  await refuseIfMisleading(options.client, rerun, run, ownSearch(options, plan.target));
  // A run that was refused never worked out the time that it was asked for.
  const asked = run.label?.refused ? request.at : undefined;
  if (asked && isRelative(asked) && run.label?.rerun)
    throw invalid(`"${asked}" was asked for before that rerun began. Start the chain afresh, with the date.`, ['at']);
  const earlierAt = run.label?.at ?? report?.startedAt ?? label.at;
  const at = asked ? isoTime(instantOf(asked, plan.chain.schedule?.timeZone, Date.parse(earlierAt))) : earlierAt;
  if (!asked && request.at !== undefined && at !== label.at)
    throw invalid(`A rerun keeps the time of the earlier run, which is ${at}. Leave this out.`, ['at']);
  label.rerunOf = { workflowId: run.workflowId, runId: run.runId };
  label.at = at;
  label.dueAt = run.label?.dueAt;
  label.backfill ??= run.label?.backfill;
  if (run.label && !run.label.partial && repeatsAllOf(report, plan)) label.partial = undefined;
  return `${run.workflowId}/${run.runId}`;
}

function repeatsAllOf(earlier: RunReport | undefined, { selected, narrowed }: Plan): boolean {
  const ran = Object.entries(earlier?.steps ?? {}).filter(([, { reasonCode }]) => reasonCode !== 'notSelected');
  return !narrowed && ran.length > 0 && ran.every(([name]) => Object.hasOwn(selected, name));
}

/** Finds runs of the asker's task queue, other than itself. */
export function ownSearch({ taskQueue, asker }: Pick<InputOptions, 'taskQueue' | 'asker'>, target?: string): RunSearch {
  return { taskQueue, target, exceptRunId: asker?.runId };
}

async function repeated(
  { rerunFrom = '', target, dryRun, priority }: ParsedRequest,
  options: InputOptions,
  rule: string | undefined,
): Promise<ParsedRequest> {
  const { request } = await requestToRepeat(options.client, rerunFrom, {
    ...ownSearch(options, target),
    defaultTarget: options.target,
  });
  if (target !== undefined && !isSameName(target, request.target)) {
    throw invalid(`"${rerunFrom}" did not run on the target "${target}". Leave the target out.`, ['target']);
  }
  if (rule) refuseUnlessNamed(request, rule, rerunFrom);
  return { ...request, dryRun: dryRun ?? request.dryRun, priority: priority ?? request.priority };
}

export async function sourceOf(
  request: ParsedRequest,
  options: InputOptions,
  known?: KnownViews,
): Promise<ChainSource> {
  return withExports(await writtenSourceOf(request, options), variablesOf(request, options), known);
}

async function writtenSourceOf(request: ParsedRequest, options: InputOptions): Promise<ChainSource> {
  if (includesChains(request.chain)) {
    const findIncluded = await includedFinder([options.chains ?? []], variablesOf(request, options), request.includes);
    return { document: request.chain, findIncluded };
  }
  if (typeof request.chain !== 'string') return { document: request.chain };
  if (!options.chains)
    throw invalid(
      `This worker has no named chains. Set MLVCHAIN_CHAINS on it${options.namedChainsOnly ? '' : ', or pass the chain itself'}.`,
    );
  return findChain(options.chains, request.chain, variablesOf(request, options));
}

function variablesOf({ target, vars, at }: ParsedRequest, options: InputOptions): VariableOptions {
  return { target, vars, at, defaultTarget: options.target };
}

export function planOf(source: ChainSource, request: ParsedRequest, options: InputOptions): Plan {
  const { chain: whole, target } = parseSource(source, variablesOf(request, options));
  // Temporal takes no payload over 2 MiB.
  if (Buffer.byteLength(JSON.stringify(whole)) > MAX_CHAIN_BYTES * 1.5) {
    throw invalid('With its defaults applied to every step, the chain is over 1.5 MiB. Split it.');
  }
  const { chain, selected: names, narrowed } = selectIn(whole, request.select, request.exclude);
  const { full = false, dryRun = false, force, queue: queued, priority = chain.priority } = request;
  if (queued) chain.overlap = 'wait';
  const steps = Object.entries(chain.steps).filter(([name]) => names.has(name));
  const selected = Object.fromEntries(steps.map(([name, step]) => [name, fingerprint(step, full)]));
  const timing = timingFor(options.requestTimeoutMs);
  return {
    chain,
    target,
    selected,
    // The gates of the views that are left out still hold their readers back.
    ...(narrowed && { narrowed, gatedSteps: stepsWithGate(whole) }),
    full,
    dryRun,
    force,
    priority,
    queued,
    limitsSparkJobs: options.sparkLimits !== undefined,
    sparkLimits: options.sparkLimits,
    timing,
    taskQueue: options.taskQueue,
  };
}

// Leaves out what cannot change a step's result, so that raising a timeout does not redo the steps that succeeded.
export function fingerprint(step: Step, full: boolean): string {
  const { description, optional, timeout, waitTimeout, retry, poll, dependsOn, ...rest } = step;
  const { freshFor, sources, maxAge, leftOutAbove, targetLag, owner, ...work } = rest;
  const canonicalForm = JSON.stringify([work, dependsOn.toSorted(), full && 'lakehouse' in step], asPlainNumber);
  return createHash('sha256').update(canonicalForm).digest('hex').slice(0, 12);
}

/** What an input asks for, however wrong it is. */
function askedFor(input: unknown): Omit<RunFacts['label'], 'at'> {
  const request = isMapping(input) ? input : { chain: input };
  const chain = request.chain ?? request;
  const text = (value: unknown): string | undefined =>
    typeof value === 'string' || typeof value === 'number' ? wellFormed(String(value).trim().slice(0, 100)) : undefined;
  return {
    chain: text(isMapping(chain) ? (chain.name ?? chain.lakehouse ?? chain.rerunFrom) : chain) || 'chain',
    target: text(request.target),
    dryRun: request.dryRun === true || undefined,
    partial: Boolean(request.select ?? request.exclude) || undefined,
    inlineChain: (isMapping(chain) && ('steps' in chain || 'lineage' in chain)) || undefined,
    rerun: Boolean(request.rerunFrom) || undefined,
  };
}

// Temporal refuses a query on an attribute that is not registered. Any other error must count as that too.
async function hasSearchAttributes(client: Client): Promise<boolean> {
  const query = Object.values(SearchAttribute).map((name) => `${name} = "-"`);
  try {
    await client.withDeadline(Date.now() + ASK_TEMPORAL_MS, () => client.workflow.count(query.join(' AND ')));
    return true;
  } catch {
    return false;
  }
}

// In doubt the run goes on, since the queue holds its jobs back in any case.
function isWindowOpen(options: InputOptions): Promise<boolean> {
  return options.client
    .withDeadline(Date.now() + ASK_TEMPORAL_MS, () => readQueue(options, jobQueueOf(options.taskQueue).workflowId))
    .then((line) => line?.window?.open === true)
    .catch(() => false);
}
