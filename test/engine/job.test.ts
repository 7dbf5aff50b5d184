import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pollDelayMs } from '../../engine/call/pacing.js';
import { findLostJob, idleAtOf, wasDropped, wasOverlapped } from '../../engine/job/job.js';
import { failure, ok, POLICY, playJob } from '../support/virtual-job.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const iso = (ms) => new Date(ms).toISOString();
const shows = (status) => ok({ id: 'job', status });
const stages = ({ calls }) => calls.map(({ stage }) => stage);

describe('over hours, on a virtual clock', () => {
  test('an outage of Fabric does not fail a job', () => {
    const { outcome } = playJob({
      poll: (now) => (now < 10 * HOUR ? failure('unavailable', 503) : shows('Completed')),
    });
    expect(outcome.result).toBe('completed');
  });

  test('a refusal that lasts ten minutes ends it, after a try at cancelling', () => {
    const played = playJob({ poll: () => failure('refused', 403), cancel: () => failure('refused', 403) });
    expect(played.outcome.problem).toMatchObject({
      code: 'Code403',
      message: expect.stringMatching(/Contributor.*job job may still be running/),
    });
    expect(stages(played).slice(-2)).toEqual(['cancel', 'poll']);
    expect(played.endedAt).toBeGreaterThan(10 * MINUTE);
    expect(played.endedAt).toBeLessThan(20 * MINUTE);
  });

  test('two short failures to get a token, hours apart, are not a refusal that lasts', () => {
    let failed = 0;
    const look = (now) => {
      if (failed < (now < 2 * HOUR ? 1 : 2) && ++failed) return failure('credential');
      return ok({ jobs: now < 2 * HOUR ? [{ id: 'theirs', status: 'InProgress' }] : [] });
    };
    expect(playJob({ look, poll: () => shows('Completed') }).outcome.result).toBe('completed');
    expect(failed).toBe(2);
  });

  test('a job that ended while the worker was down past the timeout still succeeds', () => {
    const poll = (now, clock) => {
      clock.now = Math.max(now, 30 * HOUR);
      return shows(now < HOUR ? 'InProgress' : 'Completed');
    };
    expect(playJob({ poll, cancel: () => failure('refused', 400) }).outcome.result).toBe('completed');
  });

  test("a job that failed while the worker was down past the timeout keeps Fabric's failure", () => {
    const poll = (now, clock) => {
      clock.now = Math.max(now, 30 * HOUR);
      return now < HOUR ? shows('InProgress') : ok({ id: 'job', status: 'Failed', failure: { code: 'Broken' } });
    };
    const { outcome } = playJob({ poll, cancel: () => failure('refused', 400) });
    expect(outcome).toMatchObject({ result: 'failed', job: { failure: { code: 'Broken' } } });
  });

  test('a broken cancel route does not hide the end of the job, nor a broken poll route hold the cancel back', () => {
    const broken = () => failure('unavailable', 500);
    const poll = (now) => shows(now > HOUR + 20_000 ? 'Completed' : 'InProgress');
    const completes = playJob({ poll, cancel: broken }, { cancelAt: HOUR });
    expect(completes.outcome.result).toBe('completed');
    expect(completes.endedAt).toBeLessThan(HOUR + MINUTE);
    const { calls } = playJob(
      { poll: broken, cancel: (now) => (now > HOUR ? ok(null) : broken()) },
      { cancelAt: HOUR },
    );
    expect(calls.filter(({ stage }) => stage === 'cancel').map(({ answer }) => answer.kind)).toEqual([
      'unavailable',
      'ok',
    ]);
  });

  test("a cancel that meets an early 404 is sent again without waiting for the 202's hint", () => {
    const cancel = (now) => (now < 2000 ? failure('refused', 404) : ok(null));
    const { calls } = playJob({ cancel, poll: () => shows('Cancelled') }, { cancelAt: 1 });
    expect(calls.slice(2).map(({ stage, at }) => [stage, at < MINUTE])).toEqual([
      ['cancel', true],
      ['cancel', true],
      ['poll', false],
    ]);
  });

  test('a cancelled notebook is never taken for a dropped one', () => {
    const explain = () => ok({ jobs: [{ id: 'theirs', status: 'InProgress' }] });
    const fabric = { poll: () => shows('Cancelled'), explain };
    expect(playJob(fabric, { kind: 'notebook', policy: { attempts: 1 } }).outcome.result).toBe('cancelledByPerson');
    expect(playJob(fabric).outcome.result).toBe('dropped');
  });

  test('a timeout does not hurry the search for a lost start', () => {
    const fabric = { start: () => failure('unavailable', 502), search: () => ok({ jobs: [] }) };
    expect(
      playJob(fabric, { policy: { timeoutMs: 1000 } })
        .calls.slice(2)
        .map(({ at }) => at),
    ).toEqual([30_000, 45_000]);
  });

  test('a cancel that Fabric never acts on is reported as unconfirmed', () => {
    const played = playJob({ poll: () => shows('InProgress') }, { cancelAt: HOUR });
    expect(played.outcome).toMatchObject({
      result: 'stopped',
      note: expect.stringMatching(/^Unconfirmed: job job may still be running/),
    });
    expect(played.endedAt).toBe(HOUR + 10 * MINUTE);
  });

  test('a cancel outlasts an hour of throttling', () => {
    const cancel = (now) => (now < 2 * HOUR ? failure('throttled', 429, MINUTE) : ok(null));
    const { outcome } = playJob(
      { cancel, poll: (now) => shows(now > 2 * HOUR ? 'Cancelled' : 'InProgress') },
      { cancelAt: HOUR },
    );
    expect(outcome.note).toBe('Job job ended Cancelled.');
  });

  test('a listing from before an outage of the worker is taken again', () => {
    const look = (now, clock) => {
      clock.now = Math.max(now, HOUR);
      return ok({ jobs: [], listedAt: now });
    };
    expect(stages(playJob({ look, poll: () => shows('Completed') }))).toEqual(['look', 'look', 'start', 'poll']);
  });

  test('a lost start is looked for only after its deadline, under cancel too', () => {
    const played = playJob(
      { start: () => failure('unavailable', 502), search: () => ok({ jobs: [] }) },
      { cancelAt: 1000 },
    );
    expect(played.calls.slice(2).map(({ stage, at }) => [stage, at])).toEqual([
      ['search', 30_000],
      ['search', 45_000],
    ]);
    expect(played.outcome.note).toBe('No job was started.');
  });

  test('whatever Fabric answers, it ends, starts one job at most, and is never early', () => {
    const retryAfter = fc.option(fc.integer({ min: 0, max: HOUR }), { nil: undefined });
    const kinds = ['throttled', 'paced', 'unavailable', 'unauthenticated', 'credential', 'busy', 'refused'];
    const status = fc.constantFrom(
      'NotStarted',
      'InProgress',
      'InProgress',
      'Odd',
      'Completed',
      'Failed',
      'Cancelled',
      'Deduped',
    );
    const draw = fc.record({
      kind: fc.oneof(fc.constant('ok'), fc.constantFrom(...kinds)),
      retryAfter,
      sent: fc.boolean(),
      status,
    });
    const property = fc.property(
      fc.array(draw, { minLength: 1, maxLength: 30 }),
      fc.integer({ min: 0, max: 30 * HOUR }),
      (draws, cancelAt) => {
        let turn = 0;
        const answer = (value) => () => {
          const { kind, retryAfter, sent, status } = draws[turn++ % draws.length];
          return kind === 'ok' ? ok(value(status), retryAfter) : failure(kind, 500, retryAfter, sent);
        };
        const list = answer(() => ({ jobs: [], listedAt: 0 }));
        const fabric = {
          look: list,
          search: list,
          explain: list,
          start: answer(() => 'job'),
          cancel: answer(() => null),
          poll: answer((status) => ({ id: 'job', status })),
        };
        const { calls, outcome } = playJob(fabric, { cancelAt, policy: { timeoutMs: 2 * HOUR, waitTimeoutMs: HOUR } });

        expect(
          calls.filter(({ stage, answer }) => stage === 'start' && answer.kind === 'ok').length,
        ).toBeLessThanOrEqual(1);
        const bound = { cancel: 0, other: 0 };
        for (const { stage, at, answer } of calls) {
          if (at < (stage === 'cancel' ? bound.cancel : bound.other)) throw new Error(`${stage} at ${at} is early`);
          const until = answer.kind === 'paced' ? 0 : at + (answer.retryAfterMs ?? 0);
          bound.other = Math.max(bound.other, until);
          if (answer.kind !== 'ok') bound.cancel = Math.max(bound.cancel, until);
        }
        if (outcome.result === 'completed') expect(calls.at(-1).answer.value.status).toBe('Completed');
        const leftRunning =
          outcome.job && !['Completed', 'Failed', 'Cancelled', 'Deduped'].includes(outcome.job.status);
        if (leftRunning) expect(outcome.note ?? outcome.problem.message).toContain('Unconfirmed');
        expect(Boolean(outcome.unconfirmed)).toBe(/Unconfirmed/.test(outcome.note ?? outcome.problem?.message));
      },
    );
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });
});

describe('a lost job', () => {
  const baseline = { ids: ['old'], listedAt: HOUR };
  const job = (id, at, invokeType = 'Manual') => ({ id, status: 'InProgress', invokeType, startedAt: at && iso(at) });
  test.each([
    [
      'the one new manual job',
      [job('old', HOUR), job('new', HOUR + 2000), job('cron', HOUR + 3000, 'Scheduled')],
      'new',
      [],
    ],
    ['not hidden by a much later one', [job('new', HOUR + 2000), job('late', 2 * HOUR)], 'new', []],
    ['not one from before the listing', [job('lagged', HOUR - 1)], undefined, ['lagged']],
    ['not one of two', [job('x', HOUR + 1), job('y', HOUR + 2)], undefined, ['x', 'y']],
    ['not one without a time', [job('x', undefined)], undefined, ['x']],
  ])('is %s', (_, jobs, ours, doubtful) => {
    const found = findLostJob(baseline, jobs);
    expect([found.ours?.id, found.doubtful.map(({ id }) => id)]).toEqual([ours, doubtful]);
  });
});

test.each([
  ['InProgress', 0, undefined, true],
  ['Completed', 0, 15, true],
  ['Cancelled', 0, 30, true],
  ['Completed', 0, 9, false],
  ['InProgress', 21, undefined, false],
  ['Deduped', 12, 12, false],
  ['Cancelled', 12, 12, false],
])('a job cancelled from 10 to 20 beside one %s from %s to %s was dropped: %s', (status, from, to, dropped) => {
  const ours = { id: 'ours', status: 'Cancelled', startedAt: iso(10), endedAt: iso(20) };
  expect(wasDropped(ours, [ours, { id: 'other', status, startedAt: iso(from), endedAt: to && iso(to) }])).toBe(dropped);
});

test.each([
  ['Completed', 6, true],
  ['Failed', 6, true],
  ['Cancelled', 6, false],
  ['Deduped', 6, false],
  // It was in the listing, whose time is rounded down.
  ['Completed', 5, false],
  ['Completed', 2, false],
])('a job that was queued from 5 to 10 met a run that ended %s at %i: %s', (status, to, met) => {
  const ours = { id: 'ours', status: 'Completed', startedAt: iso(10), endedAt: iso(20) };
  const other = { id: 'other', status, startedAt: iso(1), endedAt: iso(to) };
  const idleAt = idleAtOf({ jobs: to <= 5 ? [other] : [], listedAt: Date.parse(iso(4)) });
  expect(wasOverlapped(ours, [ours, other], idleAt)).toBe(met);
});

describe('polling', () => {
  test('is close around each hump, and sparse between them', () => {
    const past = Array.from({ length: 20 }, (_, n) => (n % 2 ? 3 : 40) * MINUTE * (0.95 + n / 200));
    expect(pollDelayMs(3 * MINUTE, past, POLICY)).toBeLessThan(15_000);
    expect(pollDelayMs(15 * MINUTE, past, POLICY)).toBe(POLICY.pollMaxMs);
    expect(pollDelayMs(40 * MINUTE, past, POLICY)).toBeLessThan(25_000);
    expect(pollDelayMs(5 * HOUR, past, POLICY)).toBeLessThanOrEqual(30_000);
  });

  test('keeps within its bounds, whatever the past', () => {
    const ms = fc.integer({ min: 0, max: 48 * HOUR });
    const property = fc.property(ms, fc.array(ms, { maxLength: 20 }), (elapsed, past) => {
      const delay = pollDelayMs(elapsed, past, POLICY);
      return delay >= POLICY.pollMinMs && delay <= POLICY.pollMaxMs;
    });
    fc.assert(property, { seed: 5, numRuns: 1000 });
  });
});
