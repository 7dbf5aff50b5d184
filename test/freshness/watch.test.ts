// The watch's decisions over days, on a virtual clock.
import { expect, test } from 'vitest';
import { parseChain } from '../../chain/parse-chain.js';
import { Clock, DAY, HOUR, MINUTE } from '../support/virtual-clock.js';
import { MONDAY, VirtualTenant } from '../support/virtual-tenant.js';
import { prepared, VirtualWorker } from '../support/virtual-worker.js';

const every = (ms: number, until = DAY) => Array.from({ length: until / ms }, (_, n) => (n + 1) * ms - 1);

/** `a` reads `t0` and `b` reads `a`. `c` reads `t1`. Each job takes `jobMs`. */
async function watched(targetLag: string, commits: number[][], jobMs = 2 * MINUTE, keys = {}) {
  const reads = { a: 'raw/dbo.t0', b: 'a/dbo.v', c: 'raw/dbo.t1' };
  const steps = Object.fromEntries(
    Object.entries(reads).map(([name, key]) => [
      name,
      { lakehouse: name, sources: key.replace('/', '.'), dependsOn: name === 'b' ? 'a' : [], ...keys[name] },
    ]),
  );
  const clock = new Clock(MONDAY);
  const views = Object.entries(reads).map(([name, key]) => ({ key: `${name}/dbo.v`, reads: [key], ms: jobMs }));
  const tenant = new VirtualTenant(clock, views, new Map(commits.map((times, n) => [`raw/dbo.t${n}`, times])), () => ({
    ms: jobMs,
  }));
  const worker = new VirtualWorker(clock, tenant);
  clock.start(worker.watch(await prepared(parseChain({ name: 'n', workspace: 'w', targetLag, steps }).chain)));
  return {
    clock,
    tenant,
    worker,
    play: (ms: number) => clock.play(MONDAY + ms),
    jobsOn: (name: string) => tenant.jobs.filter((job) => job.views[0] === `${name}/dbo.v`),
    worstLag: (name: string, root: string) =>
      Math.max(...tenant.commits.get(root).map((time) => tenant.heldAt(`${name}/dbo.v`, root, time) - time)),
    events: () => worker.alerts.map(({ event }) => event),
  };
}

test('a busy source is taken in as late as is safe', async () => {
  const { play, jobsOn, worstLag, events } = await watched('1h', [every(MINUTE), []]);
  play(DAY + 2 * HOUR);
  expect(worstLag('b', 'raw/dbo.t0') / MINUTE).toSatisfy((minutes) => minutes > 55 && minutes <= 60);
  expect([jobsOn('a').length <= 29, jobsOn('c').length, events()]).toEqual([true, 1, []]);
});

test.each([
  ['1m', 4 * 24 * 60],
  ['15m', 4 * 24 * 4],
  ['24h', 24 * 4 + 1],
])('an idle watch with a lag of %s looks at most %i times a day, and at least every 15 minutes', async (lag, most) => {
  const { play, worker } = await watched(lag, [[], []]);
  play(DAY);
  const before = worker.looks;
  play(2 * DAY);
  expect(worker.looks - before).toSatisfy((looks) => looks >= 96 && looks <= most);
});

test('a failing branch backs off to an hour, and the other keeps its lag', async () => {
  const { play, tenant, jobsOn, worstLag, events } = await watched('30m', [every(10 * MINUTE), every(10 * MINUTE)]);
  play(HOUR);
  tenant.views.get('a/dbo.v').broken = true;
  play(DAY + HOUR);
  const failed = jobsOn('a').filter((job) => job.failed);
  const pauses = failed.slice(1).map((job, n) => Math.floor((job.startedAt - failed[n].endedAt) / MINUTE));
  expect(pauses.slice(0, 6)).toSatisfy((some) =>
    [5, 10, 20, 40, 60, 60].every((least, n) => some[n] >= least && some[n] < least + 6),
  );
  expect(worstLag('c', 'raw/dbo.t1')).toBeLessThanOrEqual(30 * MINUTE);
  tenant.views.get('a/dbo.v').broken = false;
  play(DAY + 3 * HOUR);
  // It was broken for over a day, so it was told again.
  expect(events()).toEqual(['late', 'late', 'recovered']);
});

test('a view that is still missing after its job backs off, and is told', async () => {
  const { play, tenant, jobsOn, events } = await watched('30m', [[], []], MINUTE, { c: { views: 'dbo.v' } });
  play(HOUR);
  tenant.views.get('c/dbo.v').hidden = true;
  play(DAY);
  expect([jobsOn('c').length, events()]).toEqual([expect.toSatisfy((jobs) => jobs > 20 && jobs < 30), ['late']]);
});

test('a lag that cannot be kept is told once, and its runs have a pause between them', async () => {
  const { play, worker, events } = await watched(
    '10m',
    [every(5 * MINUTE, DAY / 2).concat(every(3 * HOUR).slice(4)), []],
    8 * MINUTE,
  );
  play(DAY);
  expect(events()).toEqual(['late']);
  expect(worker.alerts[0].cause).toMatch(/this lag cannot be kept/);
  const pauses = worker.runs.slice(1).map(({ startedAt }, n) => startedAt - worker.runs[n].end.at);
  expect(Math.min(...pauses)).toBeGreaterThan(2 * MINUTE);
});

test('a source that stays unreadable is told once, and what reads it is refreshed once in each lag', async () => {
  const { play, tenant, jobsOn, events } = await watched('1h', [[], []]);
  play(DAY);
  const read = tenant.read.bind(tenant);
  tenant.read = (table, since) =>
    table === 'raw/dbo.t1' ? { unknown: 'Denied.', transient: false } : read(table, since);
  play(2 * DAY);
  expect([jobsOn('c').length - 1, jobsOn('a').length, events()]).toEqual([
    expect.toSatisfy((jobs) => jobs >= 24 && jobs <= 26),
    1,
    ['degraded'],
  ]);
  tenant.read = read;
  play(3 * DAY);
  expect([jobsOn('c').length <= 28, events()]).toEqual([true, ['degraded', 'recovered']]);
});

test('runs that fail before their first step back off, also where no source can be read', async () => {
  const { play, tenant, worker } = await watched('1h', [[], []]);
  play(HOUR);
  tenant.read = () => ({ unknown: 'The token has expired.', transient: false });
  worker.refusesRuns = true;
  play(5 * HOUR);
  expect(worker.runs.length).toSatisfy((runs) => runs > 4 && runs < 10);
});

test.each([0, 2 * HOUR])('runs that leave a commit behind back off, with OneLake %i ms ahead', async (skewMs) => {
  const { play, clock, tenant, worker } = await watched('30m', [[], [HOUR]]);
  play(HOUR);
  const read = tenant.read.bind(tenant);
  tenant.read = (table, since) => {
    const reading = read(table, since);
    return { ...reading, firstChangeAt: reading.firstChangeAt && reading.firstChangeAt + skewMs };
  };
  worker.skewMs = skewMs;
  // As a worker with an older file would.
  worker.run = function* (_plan, _select, result) {
    yield clock.until(() => false, clock.now + 1000);
    Object.assign(result, { status: 'succeeded', end: { at: clock.now, steps: { c: { status: 'succeeded' } } } });
  };
  play(5 * HOUR);
  expect(worker.runs.length).toSatisfy((runs) => runs > 4 && runs < 10);
});

test('a retry that is refused does not erase the failure before it', async () => {
  const { play, worker, jobsOn } = await watched('30m', [[], [HOUR]]);
  play(HOUR);
  worker.failingSyncs.add('c');
  play(2 * HOUR);
  worker.refusesRuns = true;
  play(4 * HOUR);
  worker.refusesRuns = false;
  worker.failingSyncs.clear();
  play(6 * HOUR);
  expect([worker.runs.at(-1).status, jobsOn('c').length]).toEqual(['succeeded', 2]);
});

test('a maxAge that is shorter than its job leaves a pause between jobs', async () => {
  const { play, jobsOn } = await watched('1h', [[], []], 6 * MINUTE, { c: { maxAge: '5m' } });
  play(5 * HOUR);
  const [, ...jobs] = jobsOn('c');
  const pauses = jobs.slice(1).map((job, n) => Math.round((job.startedAt - jobs[n].endedAt) / MINUTE));
  expect(new Set(pauses)).toEqual(new Set([5]));
});

test('a retry gets its turn although another branch is always due', async () => {
  const { play, tenant, jobsOn } = await watched('30m', [every(MINUTE), [HOUR]], 7.4 * MINUTE);
  play(HOUR);
  tenant.views.get('c/dbo.v').broken = true;
  play(2 * HOUR);
  tenant.views.get('c/dbo.v').broken = false;
  play(5 * HOUR);
  expect(
    jobsOn('c')
      .map(({ failed }) => failed)
      .slice(-2),
  ).toEqual([true, false]);
});

test('an optional step that failed is tried again for the output below it', async () => {
  const { play, tenant, jobsOn } = await watched(undefined, [[HOUR], []], MINUTE, {
    a: { optional: true },
    b: { targetLag: '30m' },
  });
  play(HOUR);
  tenant.views.get('a/dbo.v').broken = true;
  play(2 * HOUR);
  tenant.views.get('a/dbo.v').broken = false;
  play(4 * HOUR);
  expect([jobsOn('a').at(-1).failed, jobsOn('a').length < 8, jobsOn('b').length]).toEqual([false, true, 2]);
});

test('a step that fails after its job backs off, and keeps the one below waiting', async () => {
  const { play, worker, jobsOn } = await watched('30m', [[HOUR], []]);
  play(HOUR);
  worker.failingSyncs.add('a');
  play(5 * HOUR);
  expect([worker.runs.length < 10, jobsOn('a').length, jobsOn('b').length]).toEqual([true, 2, 1]);
  worker.failingSyncs.clear();
  play(7 * HOUR);
  expect([jobsOn('a').length, jobsOn('b').length]).toEqual([2, 2]);
});

test('what has never been built and keeps failing is late once', async () => {
  const { play, tenant, events } = await watched('4h', [[], []]);
  tenant.views.get('c/dbo.v').broken = true;
  play(DAY);
  expect(events()).toEqual(['late']);
});

test('two watches that list other sources for one lakehouse do not refresh it for each other', async () => {
  const { clock, play, worker, jobsOn } = await watched('4h', [[], []]);
  const steps = { a: { lakehouse: 'a', sources: ['raw.dbo.t0', 'raw.dbo.t1'] } };
  clock.start(
    worker.watch(await prepared(parseChain({ name: 'other', workspace: 'w', targetLag: '4h', steps }).chain)),
  );
  play(DAY);
  expect(jobsOn('a')).toHaveLength(2);
});
