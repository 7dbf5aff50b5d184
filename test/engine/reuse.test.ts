import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseChain } from '../../chain/parse-chain.js';
import { afterLine } from '../../engine/job/permits.js';
import { decideReuse, versionsRead } from '../../engine/job/reuse/decide.js';
import { jobsAfter, lastJobEnd } from '../../engine/job/reuse/later-jobs.js';
import { laterEnd } from '../../engine/job/reuse/rules.js';
import { afterCompare } from '../../engine/job/transitions/before-start.js';
import { nextJobAction } from '../../engine/job/transitions/next-action.js';
import { rulesAtStart } from '../../engine/run/reuse-rules.js';
import { markEnded, markSkipped, markStarted } from '../../engine/run/run-events.js';
import { addSteps, newRun } from '../../engine/run/run-state.js';
import { stepsToStart } from '../../engine/run/scheduling.js';
import { afterGateCall } from '../../engine/step/gate-phase.js';
import { currentPhase } from '../../engine/step/phases.js';
import { POLICY } from '../support/virtual-job.js';

const FRESH_FOR = 40;
const iso = (ms) => new Date(ms).toISOString();

const estates = fc.record({
  steps: fc.array(
    fc.record({
      above: fc.array(fc.nat(), { maxLength: 2 }),
      keys: fc.constantFrom('sources', 'sources', 'someSources', 'freshFor', 'none'),
    }),
    { minLength: 1, maxLength: 4 },
  ),
  events: fc.array(
    fc.record({
      what: fc.constantFrom(...'run run go go go go go go go go go go commit fail cancel stranger deny'.split(' ')),
      which: fc.nat(1000),
    }),
    { minLength: 60, maxLength: 150 },
  ),
});

/**
 * Plays runs that overlap, over lakehouses whose one view reads a raw table and the views above it. Apart from what the
 * product remembers, it tracks which version of each input every view really holds. Returns the number of reuses.
 */
function play({ steps, events }, { readsVersionsLate = false } = {}) {
  const names = steps.map((_, n) => `s${n}`);
  const above = (n) => [...new Set(n ? steps[n].above.map((m) => `s${m % n}`) : [])];
  const written = names.map((name, n) => [name, { lakehouse: name, dependsOn: above(n) }]);
  const { chain } = parseChain({ name: 'n', workspace: 'w', steps: Object.fromEntries(written) });
  const inputsOf = (name) => [`raw-${name}`, ...chain.steps[name].dependsOn];
  const version = new Proxy({}, { get: (versions, table) => versions[table] ?? 0 });
  const items = new Map(names.map((name) => [name, { jobs: [] }]));
  const denied = new Set();
  const [runs, tasks] = [[], []];
  let [now, reuses] = [0, 0];

  function rulesOf(name) {
    const { keys } = steps[names.indexOf(name)];
    const listed = inputsOf(name).slice(0, keys === 'someSources' ? 1 : undefined);
    const sources = listed.map((key) => ({ name: key, key, ref: { itemId: key } }));
    if (keys === 'none') return undefined;
    return keys === 'freshFor' ? { freshForMs: FRESH_FOR } : { sources, maxAgeMs: 1e6 };
  }
  function evidenceFor(name, rules) {
    const { last } = items.get(name);
    const read = ({ key }) => [
      key,
      denied.has(key)
        ? { unknown: 'denied' }
        : { cursor: { version: version[key] }, changed: last?.versions?.[key]?.version !== version[key] },
    ];
    const endOf = ({ latest, toList = [] } = {}) =>
      toList.reduce((end, { step }) => {
        const endedAt = lastJobEnd(items.get(step).jobs, 'lakehouse');
        return endedAt === null ? end : laterEnd(end, { step, endedAt });
      }, latest);
    return {
      last,
      readings: Object.fromEntries((rules.sources ?? []).map(read)),
      above: endOf(rules.above),
      unlisted: endOf(rules.unlisted),
    };
  }
  const startJob = (name) => {
    const job = {
      id: `job-${now}`,
      status: 'InProgress',
      startedAt: iso(now),
      saw: Object.fromEntries(inputsOf(name).map((table) => [table, version[table]])),
    };
    items.get(name).jobs.push(job);
    return job;
  };
  // A job that does not complete may have written part of the view.
  const endJob = (name, job, status) => {
    version[name] += 1;
    Object.assign(job, { status, endedAt: iso(now), wrote: version[name] });
    items.get(name).holds = status === 'Completed' ? job.saw : undefined;
  };

  function* step(run, name) {
    const item = items.get(name);
    const rules = rulesOf(name) && rulesAtStart(run, name, rulesOf(name), {});
    // What its inputs were when it became ready: for a step above that succeeded in this run, what that step stands on.
    const needs = inputsOf(name).map((table) => [table, run.steps.get(table)?.wrote ?? version[table]]);
    while (item.locked) yield;
    item.locked = true;
    const evidence = rules && evidenceFor(name, rules);
    yield;
    const after = evidence?.last && jobsAfter({ after: evidence.last.job.id }, item.jobs, 'lakehouse');
    const { reuse, itemEndedAt } = rules ? decideReuse(rules, evidence, { after }, now) : {};
    let [job, status] = [reuse?.job, 'Completed'];
    if (reuse) {
      reuses += 1;
      item.last = reuse;
      if (!rules.sources) assert(now - Date.parse(job.startedAt) <= FRESH_FOR);
    } else {
      const startedAt = now;
      job = startJob(name);
      status = yield;
      endJob(name, job, status);
      const versions = rules?.sources && versionsRead(readsVersionsLate ? evidenceFor(name, rules) : evidence);
      if (status === 'Completed') item.last = { job, startedAt, versions };
    }
    item.locked = false;
    if (status !== 'Completed') return markEnded(run, name, { status: 'failed', attempts: 1 }, now);
    const promised = reuse && !rules.sources ? needs.slice(1) : needs;
    for (const [table, wanted] of promised)
      assert(item.holds?.[table] >= wanted, `${name} is stale: it lacks version ${wanted} of ${table}`);
    run.steps.get(name).wrote = version[name];
    markEnded(run, name, { status: 'succeeded', attempts: 1, refreshedAt: job.endedAt, itemEndedAt }, now);
  }

  for (const { what, which } of events) {
    now += 1;
    const name = names[which % names.length];
    if (what === 'commit') version[`raw-${name}`] += 1;
    else if (what === 'deny') denied.delete(`raw-${name}`) || denied.add(`raw-${name}`);
    else if (what === 'stranger' && !items.get(name).locked)
      endJob(name, startJob(name), which % 3 ? 'Completed' : 'Failed');
    else if (what === 'run' && tasks.length < 4) {
      const run = newRun(now);
      addSteps(run, chain);
      for (const one of names) run.steps.get(one).output = { item: { kind: 'lakehouse', itemId: one } };
      if (which % 3 === 0) markSkipped(run, name, 'notSelected');
      runs.push(run);
    } else if (tasks.length > 0) {
      const task = tasks[which % tasks.length];
      if (task.next({ fail: 'Failed', cancel: 'Cancelled' }[what] ?? 'Completed').done)
        tasks.splice(tasks.indexOf(task), 1);
    }
    for (const run of runs) {
      for (const ready of stepsToStart(run, () => new Map())) {
        markStarted(run, ready.name, now);
        tasks.push(step(run, ready.name));
        tasks.at(-1).next();
      }
    }
  }
  return reuses;
}

test('over random graphs, commits, failures, cancels and overlapping runs, no success is stale', () => {
  let reuses = 0;
  const property = fc.property(estates, (estate) => {
    reuses += play(estate);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
  expect(reuses).toBeGreaterThan(500);
});

test('that model catches versions that are read after the job, and not before it', () => {
  const property = fc.property(estates, (estate) => void play(estate, { readsVersionsLate: true }));
  const { errorInstance } = fc.check(property, { seed: 1, numRuns: 600, endOnFailure: true });
  expect(errorInstance.message).toMatch(/is stale/);
});

test.each([
  ['lakehouse', 'Completed', undefined],
  ['lakehouse', 'Deduped', undefined],
  ['lakehouse', 'Cancelled', 'later'],
  ['lakehouse', 'InProgress', 'later'],
  ['notebook', 'Completed', 'later'],
  ['semanticModel', 'Completed', 'later'],
])('on a %s, a later job that is %s is in the way: %s', (kind, status, inTheWay) => {
  const ours = { id: 'ours', status: 'Completed', startedAt: iso(0), endedAt: iso(1) };
  expect(jobsAfter({ after: 'ours' }, [{ id: 'later', status, startedAt: iso(5) }, ours], kind)).toMatchObject({
    listed: true,
    inTheWay,
  });
});

test('a reused job that breaches its gate is followed by one refresh, and that one fails the step', () => {
  const step = { item: {}, policy: POLICY, syncSqlEndpoint: true, quality: {}, reuse: { freshForMs: 1 } };
  const gate = (state) =>
    afterGateCall(state, { kind: 'ok', value: { verdict: 'breached', message: 'Too many.' } }, 0, {
      now: 0,
      jitter: 0,
    });
  const done = { timing: {}, notBefore: 0, sync: { done: true } };
  const { state } = gate({ ...done, step, refreshed: { job: { id: 'old' }, reused: true } });
  expect([currentPhase(state), state.step.reuse.off]).toEqual(['job', 'gateFailed']);
  expect(gate({ ...state, ...done, refreshed: { job: { id: 'new' } } }).outcome).toMatchObject({
    status: 'failed',
    error: { code: 'QualityBreached' },
  });
});

test('a job that has its permit does not wait again for sources that cannot be read', () => {
  const decided = {
    policy: POLICY,
    reuse: { sources: [] },
    why: {},
    stage: 'start',
    failures: 0,
    dueAt: 0,
    throttledUntil: 0,
    hintedUntil: 0,
  };
  const state = afterCompare(
    afterLine(decided, 9000, true),
    { readings: {}, retryAfterMs: 5000 },
    { now: 1, jitter: 0 },
  );
  expect(nextJobAction(state, 1)).toEqual({ do: 'look' });
});
