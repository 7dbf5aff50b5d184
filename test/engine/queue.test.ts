import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { grant, nextChanceAt } from '../../engine/queue/granting.js';
import { ask, newLine, receive, release, takeOver } from '../../engine/queue/line.js';
import { locksOn } from '../../engine/queue/locks.js';
import { noticesDue } from '../../engine/queue/notices.js';
import { limitOf, parseSparkLimits } from '../../planning/spark-limits.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const ticket = (id, priority = 0, askedAt = 0, more = {}) => ({
  id: `${id}`,
  workflowId: 'w',
  name: `${id}`,
  priority,
  askedAt,
  ...more,
});
const on = (itemId, ...views) => locksOn([{ itemId, views: views.length > 0 ? views : undefined }]);
const granted = (line, now = 0) => grant(line, now).granted.map(({ id }) => id);

const uses = fc.uniqueArray(
  fc.record({
    itemId: fc.constantFrom('a', 'b', 'c'),
    views: fc.option(fc.subarray(['x', 'y', 'z'], { minLength: 1 }), { nil: undefined }),
  }),
  { selector: ({ itemId }) => itemId, maxLength: 2 },
);
const request = fc.record({
  reads: uses,
  writes: uses,
  priority: fc.integer({ min: -2, max: 2 }),
  spark: fc.boolean(),
  afterMs: fc.nat(10 * MINUTE),
  jobMs: fc.integer({ min: 1, max: 20 * MINUTE }),
  gateMs: fc.option(fc.integer({ min: 1, max: 5 * MINUTE })),
  goesOn: fc.boolean(),
});
// Written apart from the lock table under test.
const meet = (some, others) =>
  some.some((one) =>
    others.some(
      (other) =>
        one.itemId === other.itemId &&
        (!one.views || !other.views || one.views.some((view) => other.views.includes(view))),
    ),
  );
const clash = (one, other) =>
  meet(one.writes, other.writes) || meet(one.reads, other.writes) || meet(one.writes, other.reads);

/** Plays requests on a virtual clock, until all have ended or `until` holds. Returns when each was granted. */
function play(permits, requests, { grants = grant, until = (_grantedAt) => false } = {}) {
  const line = newLine({ forJobs: true });
  const [running, grantedAt, events] = [new Map(), new Map(), []];
  let now = 0;
  for (const [index, one] of requests.entries()) {
    now += one.afterMs;
    const more = {
      reads: locksOn(one.reads),
      writes: locksOn(one.writes),
      run: { id: `${index}`, goesOn: one.goesOn },
    };
    events.push({
      at: now,
      message: {
        ask: ticket(index, one.priority, now, { ...more, pool: one.spark ? { id: 'f', permits } : undefined }),
      },
    });
  }
  for (now = 0; grantedAt.size < requests.length && !until(grantedAt); ) {
    events.sort((a, b) => a.at - b.at);
    now = Math.min(events[0]?.at ?? Number.POSITIVE_INFINITY, nextChanceAt(line, now));
    assert(Number.isFinite(now), 'deadlock: some wait, and nothing is left to happen');
    while (events[0]?.at === now) {
      const { message, after } = events.shift();
      receive(line, message, now);
      after?.();
    }
    for (const { id } of grants(line, now).granted) {
      const one = requests[id];
      assert(![...running.values()].some((other) => clash(one, other)), 'a job meets another');
      running.set(id, one);
      assert([...running.values()].filter(({ spark }) => spark).length <= permits, 'over the limit');
      grantedAt.set(id, now);
      const end = () => running.delete(id);
      const judging = () => running.set(id, { reads: [], writes: one.writes });
      const message = { release: id, completed: true, judgedBy: one.gateMs ? `step-${id}` : undefined };
      events.push({ at: now + one.jobMs, message, after: one.gateMs ? judging : end });
      if (one.gateMs) events.push({ at: now + one.jobMs + one.gateMs, message: { judged: `step-${id}` }, after: end });
    }
  }
  return grantedAt;
}

test('no set of requests deadlocks, passes the limit, or lets a job meet one that writes its views', () => {
  const sets = fc.array(request, { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 3 }),
      sets,
      (permits, requests) => play(permits, requests).size === requests.length,
    ),
    { seed: 1, numRuns: 500 },
  );
});

test('that model catches a queue which ignores reads', () => {
  const careless = (line, now) => {
    for (const waiter of line.waiting) waiter.reads = {};
    return grant(line, now);
  };
  const property = fc.property(
    fc.array(request, { size: 'large' }),
    (requests) => void play(3, requests, { grants: careless }),
  );
  expect(fc.check(property, { seed: 1, endOnFailure: true }).errorInstance.message).toMatch(/meets another/);
});

test('no request starves behind a stream of others, of any kind and priority', () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 3 }),
    request,
    fc.array(request, { minLength: 1, maxLength: 4 }),
    (permits, patient, kinds) => {
      // For a day, each comes before the last has ended, so there is never a gap. The queue can just keep up.
      const stream = Array.from({ length: 144 }, (_, n) => ({
        ...kinds[n % kinds.length],
        afterMs: 10 * MINUTE,
        jobMs: 10.1 * MINUTE,
        gateMs: null,
      }));
      stream.splice(3, 0, { ...patient, afterMs: 0 });
      const at = play(permits, stream, { until: (grantedAt) => grantedAt.has('3') }).get('3');
      // An hour for each level of priority between them, and one for those ahead of it.
      expect(at).toBeLessThan(7 * HOUR);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('jobs whose views do not meet go together, and a waiter is told which job it is behind', () => {
  const line = newLine({ forJobs: true });
  ask(line, ticket('orders', 0, 0, { writes: on('silver', 'dbo.orders') }));
  ask(line, ticket('visits', 0, 1, { reads: on('silver', 'dbo.visits'), writes: on('web') }));
  ask(line, ticket('mart', 0, 2, { reads: on('silver'), writes: on('mart') }));
  ask(line, ticket('lines', 0, 3, { writes: on('silver', 'dbo.lines') }));
  expect(grant(line, 5)).toMatchObject({
    granted: [{ id: 'orders' }, { id: 'visits' }],
    waiters: [
      { standing: { behind: { name: 'orders', does: 'writes', waits: false } } },
      { standing: { behind: { name: 'mart', does: 'reads', waits: true } } },
    ],
  });
});

test("a freed permit waits a moment for its run's next step, but only ahead of less urgent work", () => {
  const pool = { id: 'f', permits: 1 };
  const afterFirstStep = (otherPriority) => {
    const line = newLine({ forJobs: true });
    ask(line, ticket('first', 10, 0, { pool, run: { id: 'urgent', goesOn: true } }));
    granted(line);
    ask(line, ticket('other', otherPriority, 0, { pool }));
    receive(line, { release: 'first', completed: true }, 0);
    return line;
  };
  const line = afterFirstStep(0);
  expect(granted(line)).toEqual([]);
  ask(line, ticket('second', 10, 200, { pool, run: { id: 'urgent' } }));
  expect(granted(line, 200)).toEqual(['second']);
  expect(granted(afterFirstStep(0), nextChanceAt(afterFirstStep(0), 0))).toEqual(['other']);
  expect(granted(afterFirstStep(10))).toEqual(['other']);
});

test('a window lets only the runs that a person starts during it go, and outlives its queue', () => {
  const [line, next] = [newLine({ forJobs: true }), newLine({ forJobs: true })];
  receive(line, { window: true }, 100);
  for (const byPersonAt of [undefined, 50, 150]) ask(line, ticket(byPersonAt, 0, 0, { byPersonAt, writes: on('a') }));
  takeOver(next, line);
  expect(granted(next, 200)).toEqual(['150']);
  receive(next, { release: '150' }, 300);
  receive(next, { window: false }, 300);
  expect(granted(next, 300)).toEqual(['undefined']);
});

test.each([
  [false, { open: false }],
  [true, { open: true, since: 100 }],
])('a queue that is told of the window (%s) before it has taken over keeps that', (window, expected) => {
  const [line, next] = [newLine({ forJobs: true }), newLine({ forJobs: true })];
  receive(line, { window: true }, 100);
  receive(next, { window }, 200);
  takeOver(next, line);
  expect(next.window).toMatchObject(expected);
});

test.each([true, false])(
  'a request for the window (%s) that a reset hands over again undoes no later one',
  (window) => {
    const [line, next] = [newLine({ forJobs: true }), newLine({ forJobs: true })];
    receive(line, { window, requestId: 'first' }, 100);
    receive(line, { window: !window, requestId: 'second' }, 200);
    receive(next, { window, requestId: 'first' }, 300);
    takeOver(next, line);
    expect(next.window).toMatchObject({ open: !window, since: 200 });
  },
);

test('a line of 1,000 that moves each second tells the front promptly, and few others', () => {
  const line = newLine({});
  const told = {};
  for (let n = 0; n < 1000; n++) {
    ask(line, ticket(n, 0, n));
    told[n] = { key: '', at: 0 };
  }
  let sent = 0;
  for (let now = 1000; now <= 100_000; now += 1000) {
    release(line, line.holders[0]?.id);
    for (const { ticket, key } of noticesDue(grant(line, now).waiters, told, now).due) {
      told[ticket.id] = { key, at: now };
      sent += 1;
    }
    expect(now - told[line.waiting[0].id].at).toBeLessThanOrEqual(2000);
  }
  expect(sent / 100).toBeLessThan(5);
});

test('the setting gives each capacity its limit, and is refused if it is not clear', () => {
  const id = '0f3c2a54-7b1e-4c55-9d0a-6e8f1b2c3d4e';
  expect([id, 'none'].map((some) => limitOf(parseSparkLimits(` 3, ${id.toUpperCase()} = 8`), some))).toEqual([8, 3]);
  expect(limitOf(parseSparkLimits(`${id}=8`), 'none')).toBeGreaterThan(100_000);
  for (const bad of ['0', '2.5', 'F64=8', '3,4', '3;', -1]) expect(parseSparkLimits(bad), `${bad}`).toBeUndefined();
});
