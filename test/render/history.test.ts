import { expect, test } from 'vitest';
import { historyLines } from '../../cli/render/history-text.js';
import { summarise } from '../../runs/history/summary.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const iso = (ms) => new Date(ms).toISOString();

/** A run of the given day, whose one step takes all of its time. */
function night(day, minutes, { step = {}, label = {}, ...rest } = {}) {
  const [start, end] = [day * DAY, day * DAY + minutes * MINUTE];
  const status = rest.status ?? 'succeeded';
  return {
    status,
    startedAt: new Date(start),
    endedAt: new Date(end),
    label: { at: iso(start), ...label },
    steps: { gold: { status, startedAt: iso(start), endedAt: iso(end), ...step } },
    ...rest,
  };
}
const gold = (runs) => summarise(runs, 30 * DAY).steps.gold;
const nights = (...minutes) => minutes.map((some, day) => night(day, some));

test('a step is slower after three slow runs, and not after one or because it waited', () => {
  expect(gold(nights(10, 10, 10, 14, 15, 16)).slowerByPercent).toBe(50);
  expect(gold(nights(10, 10, 10, 10, 10, 40)).slowerByPercent).toBeUndefined();
  const waiting = [3, 4, 5].map((day) => night(day, 40, { step: { waitedMs: 30 * MINUTE } }));
  expect(gold([...nights(10, 10, 10), ...waiting])).toMatchObject({
    slowerByPercent: undefined,
    latestMs: 10 * MINUTE,
    waitedMs: 90 * MINUTE,
  });
});

test('reuse, carrying over and a backfill make no data fresher', () => {
  const runs = [
    night(0, 10),
    night(1, 1, { step: { reused: true, refreshedAt: iso(10 * MINUTE) } }),
    night(2, 1, { step: { carriedFrom: {} } }),
    night(3, 10, { label: { backfill: true } }),
  ];
  expect(gold(runs)).toMatchObject({ runs: 3, reused: 1, refreshedAt: iso(10 * MINUTE), usualMs: 10 * MINUTE });
});

const label = { dueAt: iso(HOUR) };
const failed = night(0, 5, { label, status: 'failed' });
const rerun = (minutes) => night(0, minutes, { label: { ...label, rerun: true } });
test.each([
  ['ended in time', [night(0, 50, { label })], DAY, [1, 0]],
  ['ended late', [night(0, 70, { label })], DAY, [1, 1]],
  ['is still open', [night(0, 0, { label, status: 'holding', endedAt: undefined })], DAY, [1, 1]],
  ['failed, with time left', [failed], HOUR / 2, [0, 0]],
  ['failed, and was repaired in time', [failed, rerun(50)], DAY, [1, 0]],
  ['failed, and was repaired too late', [failed, rerun(70)], DAY, [1, 1]],
])('the deadline of a run that %s', (_, runs, now, [deadlines, late]) => {
  expect(summarise(runs, now)).toMatchObject({ deadlines, late });
});

test('the history reads as a line for the chain and one for each step', () => {
  const runs = [
    ...nights(10, 10, 10, 14, 15, 16),
    night(6, 1, { status: 'failed', label: { dueAt: iso(6 * DAY + HOUR) } }),
  ];
  const history = { chain: 'finance', target: 'prod', since: iso(0), ...summarise(runs, 6.5 * DAY), jobTime: [] };
  expect(historyLines(history, 6.5 * DAY)).toEqual([
    'finance (prod) since 1970-01-01 00:00:00 UTC: 7 runs, 1 failed, late for 1 of 1 deadline. Last success 35 h 44 min ago.',
    '',
    'STEP  REFRESHED        USUAL   LATEST  RECENT   WAITED  REUSED  FAILED',
    'gold  35 h 44 min ago  14 min  16 min  ▅▅▅▇██✗  -       -       1 of 7  ▲ 50% slower',
  ]);
});
