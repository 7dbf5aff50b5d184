// The product's own decisions on a virtual clock: the watch, a run's order, reuse, the choice of views, and the locks.
import { selectIn } from '../../chain/derived/select-views.js';
import { locksOf } from '../../engine/job/permits.js';
import { usesOf } from '../../engine/job/resolved-step.js';
import { decideReuse, firstChangeIn, versionsRead } from '../../engine/job/reuse/decide.js';
import { resolveSteps } from '../../engine/prepare/resolve.js';
import { addReuseRules } from '../../engine/prepare/reuse-rules.js';
import { grant } from '../../engine/queue/granting.js';
import { ask, newLine, release } from '../../engine/queue/line.js';
import { workBehind } from '../../engine/run/forecast.js';
import { markEnded, markSkipped, markStarted } from '../../engine/run/run-events.js';
import { addSteps, newRun } from '../../engine/run/run-state.js';
import { stepsToStart } from '../../engine/run/scheduling.js';
import { afterJobForViews, derivedOutcome } from '../../engine/step/view-outcomes.js';
import { afterChoice, progressOf } from '../../engine/step/views-phase.js';
import { isoTime } from '../../engine/text/duration.js';
import { causesOf, firstChangeOf, pastsOf } from '../../freshness/behind.js';
import { chooseViews, readOf } from '../../freshness/choose-views.js';
import { lastJobFor, recordedJob } from '../../freshness/last-job.js';
import { nodePasts } from '../../freshness/nodes.js';
import { mergeRecords } from '../../freshness/record.js';
import { standingsOf } from '../../freshness/standing.js';
import { decideLook } from '../../freshness/watch/look.js';
import { lastReadAt, newMemory } from '../../freshness/watch/memory.js';
import { chainNodes } from '../../planning/chain-nodes.js';
import { viewsOf } from '../../planning/read-views.js';
import { workOf } from '../../runs/job-work.js';
import type { Clock, Process } from './virtual-clock.js';
import type { VirtualTenant } from './virtual-tenant.js';

// From a job's end to the next step's start: the poll that sees it, and the hand-over.
const NOTICE_MS = 10_000;
const lookUp = async (_list, names) => names.map((name) => ({ found: { id: name, displayName: name } }));

export async function prepared(chain) {
  const { steps } = await resolveSteps(chain, Object.keys(chain.steps), false, lookUp);
  await addReuseRules(chain, steps.values(), lookUp);
  const derived = [...steps.values()].some((step) => step.derived);
  return { chain, steps, nodes: await chainNodes(chain, lookUp), shape: { concurrency: chain.concurrency, derived } };
}

export class VirtualWorker {
  readonly alerts = [];
  readonly runs = [];
  /** The steps that fail after their job. */
  readonly failingSyncs = new Set();
  /** Runs fail before their first step, as with no token. */
  refusesRuns = false;
  /** How far OneLake's clock is ahead. */
  skewMs = 0;
  looks = 0;
  readonly #records = new Map();
  readonly #line = newLine({ forJobs: true });
  readonly #busyItems = new Set();
  readonly #clock: Clock;
  readonly #tenant: VirtualTenant;
  #tickets = 0;

  constructor(clock: Clock, tenant: VirtualTenant) {
    this.#clock = clock;
    this.#tenant = tenant;
  }

  /** With `atOnce`, as if someone asked for a run at each commit. */
  *watch(plan, atOnce?: () => number): Process {
    const clock = this.#clock;
    let [memory, runs] = [newMemory(), []];
    for (;;) {
      const { now } = clock;
      const [records, pasts] = [this.#records, nodePasts(plan.nodes, this.#records)];
      const readingOf = ({ key }, since) => this.#tenant.read(key, since);
      const standings = standingsOf(plan.nodes, {
        records,
        pasts,
        readingOf,
        exists: (item, view) => !this.#tenant.views.get(`${item}/${view}`)?.hidden,
        skewMs: this.skewMs,
        now,
        lastReadAt: (key) => lastReadAt(memory, key),
      });
      const watching = { name: { chain: plan.chain.name }, memory, runs, now, runNowAt: atOnce && now };
      const look = decideLook(watching, plan.shape, standings, now);
      this.looks += 1;
      this.alerts.push(...look.alerts);
      memory = look.memory;
      runs = runs.filter(({ end }) => !end);
      for (const { select, plan: planned } of look.start) {
        runs.push({ workflowId: `${this.runs.length}`, startedAt: now, plan: planned, status: 'running' });
        this.runs.push(runs.at(-1));
        clock.start(this.refusesRuns ? this.#refuse(plan, runs.at(-1)) : this.run(plan, select, runs.at(-1)));
      }
      yield clock.until(
        () => runs.some(({ end }) => end),
        Math.min(Math.max(look.nextLookAt, now + 1000), atOnce?.() ?? Number.POSITIVE_INFINITY),
      );
    }
  }

  *#refuse({ steps }, result: object): Process {
    yield this.#clock.until(() => false, this.#clock.now + 1000);
    const skipped = [...steps.keys()].map((name) => [name, { status: 'skipped', reasonCode: 'runRefused' }]);
    Object.assign(result, { status: 'failed', end: { at: this.#clock.now, steps: Object.fromEntries(skipped) } });
  }

  /** It writes its end into `result`. */
  *run({ chain: whole, steps }, select?: string[], result: object = {}, force = false): Process {
    const clock = this.#clock;
    const { chain, selected } = selectIn(whole, select);
    const run = newRun(clock.now);
    addSteps(run, chain);
    for (const name of run.order) if (!selected.has(name)) markSkipped(run, name, 'notSelected');
    const rank = workBehind(run.graph, new Map(run.order.map((name) => [name, 1])));
    const [reports, unavailable] = [{}, {}];
    let [open, changed] = [0, false];
    const play = function* (name): Process {
      const step = steps.get(name);
      const views =
        step.derived && Object.entries(step.derived.views).filter(([view]) => view in chain.steps[name].derived);
      reports[name] = views
        ? yield* this.#derivedStep({
            ...step,
            derived: { ...step.derived, views: Object.fromEntries(views), unavailable },
          })
        : yield* this.#typedStep(step, force);
      for (const [view, { status }] of Object.entries(reports[name].views ?? {}))
        if (status === 'failed' || status === 'blocked') unavailable[`${step.item.itemId}/${view}`] = name;
      // The steps below a derived one go on with what does not read a failed view.
      markEnded(run, name, { status: views ? 'succeeded' : reports[name].status, attempts: 1 }, clock.now);
      [open, changed] = [open - 1, true];
    }.bind(this);
    do {
      for (const { name } of stepsToStart(run, () => rank)) {
        markStarted(run, name, clock.now);
        clock.start(play(name));
        open += 1;
      }
      changed = false;
      if (open > 0) yield () => changed;
    } while (changed);
    const status = Object.values(reports).every((step) => step.status === 'succeeded') ? 'succeeded' : 'failed';
    Object.assign(result, { status, end: { at: clock.now, steps: reports } });
  }

  *#typedStep(step, force) {
    const { itemId } = step.item;
    yield () => !this.#busyItems.has(itemId);
    const record = lastJobFor(this.#records.get(itemId) ?? {}, workOf(step));
    const evidence = { ...record, readings: this.#read(step.reuse.sources, record.last?.versions) };
    if (this.#tenant.views.get(`${itemId}/dbo.v`)?.hidden) evidence.obstacle = 'its view is not in OneLake';
    if (!force && decideReuse(step.reuse, evidence, { after: { listed: true } }, this.#clock.now).reuse)
      return { status: this.failingSyncs.has(step.name) ? 'failed' : 'succeeded' };
    const job = yield* this.#job({ ...step, firstChanges: firstChangeIn(evidence) }, versionsRead(evidence));
    return { status: job.failed || this.failingSyncs.has(step.name) ? 'failed' : 'succeeded' };
  }

  *#derivedStep(step) {
    const views = viewsOf(step);
    for (let state = { step, attempts: 0, waitDeadline: 0 }; ; ) {
      yield () => !this.#busyItems.has(step.item.itemId);
      const { now } = this.#clock;
      const pasts = pastsOf(this.#records.get(step.item.itemId) ?? {}, views);
      const seen = {
        pastOf: (view) => pasts.get(view) ?? {},
        readingOf: ({ key }, since) => this.#tenant.read(key, since),
        exists: () => true,
        now,
      };
      const { settled, parts } = progressOf(state);
      const unusable = Object.keys(settled).filter((view) => ['failed', 'blocked'].includes(settled[view].status));
      const choice = chooseViews(
        step,
        views,
        { settled: Object.keys(settled), unusable, refreshed: [], parts },
        this.#records,
        seen,
      );
      const sources = choice.next?.views.flatMap((view) => view.sources);
      const each = (value) => Object.fromEntries(choice.next.views.map((view) => [view.name, value(view)]));
      const next = choice.next && {
        views: choice.next.views.map(({ name }) => name),
        inputs: each(({ inputs }) => inputs),
        firstChanges: each((view) => firstChangeOf(causesOf(view, seen))),
        reads: usesOf(sources).map((use) => readOf(use.item, use.views, step.derived)),
        readings: this.#read(sources),
      };
      ({ state } = afterChoice(state, { ...choice, next }, now, { now, jitter: 0 }));
      if (!next) return derivedOutcome(state, { status: 'succeeded', attempts: 0 });
      const job = yield* this.#job(state.step, versionsRead(next));
      const outcome = job.failed
        ? { status: 'failed', failedInFabric: true, error: { code: 'Broken', message: '' } }
        : { status: 'succeeded' };
      const after = afterJobForViews(
        { ...state, refreshed: job.failed ? undefined : { job: { id: '' } } },
        { ...outcome, attempts: 1 },
      );
      if (after.outcome) return after.outcome;
      ({ state } = after);
    }
  }

  *#job(step, versionsBefore) {
    const [clock, line, { itemId }] = [this.#clock, this.#line, step.item];
    const [id, askedAt] = [`${++this.#tickets}`, clock.now];
    this.#busyItems.add(itemId);
    ask(line, { id, name: step.name, priority: 0, workflowId: id, askedAt, ...locksOf(step) });
    grant(line, clock.now);
    yield () => line.holders.some((ticket) => ticket.id === id);
    // After a long wait the sources are read again.
    const versions =
      clock.now - askedAt > 60_000 ? versionsRead({ readings: this.#read(step.reuse.sources) }) : versionsBefore;
    const job = this.#tenant.startJob(itemId, step.views);
    yield job.endedAt + NOTICE_MS;
    const seen = { id, status: '', startedAt: isoTime(job.startedAt), endedAt: isoTime(job.endedAt) };
    const outcome = { job: seen, startedAt: job.startedAt, versions, result: job.failed ? 'failed' : 'completed' };
    const entry = { jobs: [recordedJob(undefined, workOf(step), outcome, clock.now)] };
    this.#records.set(itemId, mergeRecords([this.#records.get(itemId) ?? {}, entry]));
    this.#busyItems.delete(itemId);
    release(line, id);
    grant(line, clock.now);
    return job;
  }

  #read(sources, versions?) {
    return Object.fromEntries(sources.map(({ key }) => [key, this.#tenant.read(key, versions?.[key])]));
  }
}
