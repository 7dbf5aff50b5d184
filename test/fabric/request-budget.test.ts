import { describe, expect, it } from 'vitest';
import { type Priority, RequestBudget } from '../../fabric/request-budget.js';

const PRIORITIES: Priority[] = ['urgent', 'look', 'poll', 'background'];

function budgetOf(perMinute?: number) {
  const clock = { now: 0 };
  const budget = new RequestBudget(perMinute, () => clock.now);
  const ask = (priority: Priority, service = 'Fabric') => budget.admit(service, priority);
  const admitted = (priority: Priority) => Array.from({ length: 500 }, () => ask(priority)).filter((ms) => !ms).length;
  return { clock, budget, ask, admitted };
}

/** Steps that all begin at once. Each looks, starts and polls, and looks again if its start was held back. */
function simulate({ steps, perMinute, polls, pages = 1 }: Record<string, number>) {
  const { clock, budget, ask } = budgetOf(perMinute);
  const calls: Priority[] = ['look', 'urgent', ...Array(polls).fill('poll')];
  const waiting = Array.from({ length: steps }, () => ({ at: 0, next: 0 }));
  const sentAt: number[] = [];
  let refusals = 0;
  for (let step = waiting.shift(); step && refusals < 100 * steps; step = waiting.shift()) {
    clock.now = step.at;
    const priority = calls[step.next];
    const waitMs = ask(priority);
    if (waitMs > 0) refusals += 1;
    else sentAt.push(clock.now);
    if (waitMs === 0 && priority === 'look') for (let page = 1; page < pages; page++) budget.count();
    const next = waitMs === 0 ? step.next + 1 : priority === 'urgent' ? 0 : step.next;
    const latencyMs = 50 + ((sentAt.length * 37) % 400);
    const at = clock.now + latencyMs + (waitMs || (calls[next] === 'poll' ? 5000 : 0));
    if (next < calls.length) waiting.splice(waiting.findLastIndex((other) => other.at <= at) + 1, 0, { at, next });
  }
  const overBudget = sentAt.some((at, index) => at - (sentAt[index - perMinute] ?? -60_000) < 60_000);
  return { sent: sentAt.length, refusals, overBudget, minutes: clock.now / 60_000 };
}

describe('the budget', () => {
  it.each([
    ['urgent', 100],
    ['poll', 80],
    ['look', 50],
    ['background', 50],
  ] as const)('lets %s calls have %i of 100 in any minute', (priority, share) => {
    const { clock, admitted } = budgetOf(100);
    expect(admitted(priority)).toBe(share);
    clock.now = 60_000;
    expect(admitted(priority)).toBe(share);
  });

  it('slides', () => {
    const { clock, ask, admitted } = budgetOf(3);
    ask('urgent');
    clock.now = 59_999;
    expect(admitted('urgent')).toBe(2);
    clock.now = 60_000;
    expect(admitted('urgent')).toBe(1);
  });

  it('holds room for the start after each look, until it is used or lapses', () => {
    const used = budgetOf(10);
    expect([used.admitted('look'), used.admitted('poll'), used.admitted('urgent')]).toEqual([5, 0, 5]);
    const lapsed = budgetOf(10);
    lapsed.admitted('look');
    lapsed.clock.now = 10_000;
    expect(lapsed.admitted('poll')).toBe(3);
  });

  it.each([1, 2])('lets every priority through at %i a minute, when it was told to come back', (perMinute) => {
    for (const priority of PRIORITIES) {
      const { clock, ask } = budgetOf(perMinute);
      for (let call = 0; call < perMinute; call++) ask('urgent');
      const waitMs = ask(priority);
      expect(waitMs).toBeGreaterThanOrEqual(60_000);
      clock.now += waitMs;
      expect(ask(priority)).toBe(0);
    }
  });

  it('does not make a start wait in line behind polls', () => {
    const { ask, admitted } = budgetOf(10);
    admitted('poll');
    expect([ask('urgent'), ask('urgent')]).toEqual([0, 0]);
    expect(ask('urgent')).toBeLessThan(61_000);
  });

  it('forgets a line whose callers have gone', () => {
    const { clock, ask, admitted } = budgetOf(1);
    admitted('urgent');
    clock.now = 180_000;
    expect(ask('urgent')).toBe(0);
    expect(ask('urgent')).toBeLessThan(61_000);
  });
});

describe('a pause', () => {
  it('holds one service, is never shortened, and lets callers back one by one', () => {
    const { clock, budget, ask } = budgetOf();
    budget.pause('Fabric', 30_000);
    budget.pause('Fabric', 1000);
    const waits = Array.from({ length: 200 }, () => ask('poll'));
    expect(Math.min(...waits)).toBeGreaterThanOrEqual(30_000);
    expect(new Set(waits).size).toBe(200);
    expect(ask('poll', 'Power BI')).toBe(0);
    clock.now = 30_000;
    expect(ask('poll')).toBe(0);
  });

  it.each([
    [undefined, 1000],
    [86_400_000, 600_000],
  ])('for a Retry-After of %s lasts %i ms', (retryAfterMs, lastsMs) => {
    const { clock, budget, ask } = budgetOf();
    budget.pause('Fabric', retryAfterMs);
    clock.now = lastsMs - 1;
    expect(ask('urgent')).toBeGreaterThan(0);
    clock.now = lastsMs;
    expect(ask('urgent')).toBe(0);
  });
});

describe('many steps at once', () => {
  it.each([
    { steps: 200, perMinute: 150, polls: 3 },
    { steps: 1000, perMinute: 150, polls: 3 },
    { steps: 1000, perMinute: 150, polls: 0 },
    { steps: 200, perMinute: 150, polls: 3, pages: 3 },
    { steps: 1000, perMinute: 10, polls: 1 },
    { steps: 200, perMinute: 3, polls: 1 },
    { steps: 200, perMinute: 2, polls: 1 },
  ])('all finish within the budget, with few refusals a call: %o', (load) => {
    const { steps, perMinute, polls, pages = 1 } = load;
    const { sent, refusals, overBudget, minutes } = simulate(load);
    expect({ sent, overBudget }).toEqual({ sent: steps * (2 + polls), overBudget: false });
    expect(refusals / sent).toBeLessThan(1.5);
    expect(minutes).toBeLessThan((1.5 * steps * (1 + pages + polls)) / perMinute);
  });
});
