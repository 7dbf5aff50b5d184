import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ask, grant, newLine, release } from '../../engine/queue/line.js';
import { noticesDue } from '../../engine/queue/notices.js';
import { parseSparkLimits } from '../../planning/spark-limits.js';

const HOUR = 3_600_000;
const ticket = (id, priority = 0, askedAt = 0) => ({ id: `${id}`, workflowId: 'w', name: `${id}`, priority, askedAt });

const events = fc.array(
  fc.record({
    what: fc.constantFrom('ask', 'ask', 'ask', 'again', 'release', 'release', 'leave', 'full'),
    which: fc.nat(),
    priority: fc.integer({ min: -2, max: 2 }),
    afterMs: fc.nat(HOUR),
  }),
  { maxLength: 80, size: 'max' },
);

test('whatever happens, a line is never over its limit, grants in order, and loses no permit', () => {
  const property = fc.property(fc.integer({ min: 1, max: 4 }), events, (permits, played) => {
    const line = newLine(permits);
    // Kept apart from the state under test.
    const [waiting, holding] = [new Map(), new Set()];
    const pick = (ids, which) => [...ids][which % ids.size];
    let now = 0;
    const move = () => {
      const rank = ({ priority, askedAt }) => priority + Math.floor((now - askedAt) / HOUR);
      for (const granted of grant(line, now)) {
        assert(now >= line.fullUntil && waiting.delete(granted.id));
        for (const other of waiting.values()) {
          assert(rank(other) < rank(granted) || (rank(other) === rank(granted) && other.askedAt >= granted.askedAt));
        }
        holding.add(granted.id);
      }
      assert(holding.size <= permits);
      assert(waiting.size === 0 || holding.size === permits || now < line.fullUntil);
    };
    for (const [id, { what, which, priority, afterMs }] of played.entries()) {
      now += afterMs;
      if (what === 'ask') ask(line, { ...waiting.set(`${id}`, ticket(id, priority, now)).get(`${id}`) });
      else if (what === 'again') for (const known of [...line.holders, ...line.waiting]) ask(line, { ...known });
      else if (what === 'full') line.fullUntil = now + afterMs;
      else {
        const from = what === 'release' ? holding : waiting;
        const gone = pick(new Set(from.keys()), which);
        from.delete(gone);
        release(line, gone);
      }
      move();
    }
    now = Math.max(now, line.fullUntil);
    for (move(); holding.size > 0; move()) {
      for (const id of holding) release(line, holding.delete(id) && id);
    }
    assert.deepEqual([waiting.size, line.holders, line.waiting], [0, [], []]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('nobody starves behind a stream of higher priority', () => {
  const line = newLine(1);
  ask(line, ticket('patient', 0));
  let now = 0;
  for (; now < 24 * HOUR; now += 60_000) {
    ask(line, ticket(now, 3, now));
    const [granted] = grant(line, now);
    if (granted.id === 'patient') break;
    release(line, granted.id);
  }
  expect(now).toBe(3 * HOUR);
});

test('a line of 1,000 that moves each second tells the front promptly, and few others', () => {
  const line = newLine(1);
  const told = {};
  for (let n = 0; n < 1000; n++) {
    ask(line, ticket(n, 0, n));
    told[n] = { key: '', at: 0 };
  }
  let sent = 0;
  for (let now = 1000; now <= 100_000; now += 1000) {
    release(line, line.holders[0]?.id);
    grant(line, now);
    for (const { ticket, key } of noticesDue(line, told, now).due) {
      told[ticket.id] = { key, at: now };
      sent += 1;
    }
    expect(now - told[line.waiting[0].id].at).toBeLessThanOrEqual(2000);
  }
  expect(sent / 100).toBeLessThan(5);
});

test('the setting gives each capacity its limit, and is refused if it is not clear', () => {
  const id = '0f3c2a54-7b1e-4c55-9d0a-6e8f1b2c3d4e';
  expect([id, 'none'].map(parseSparkLimits(` 3, ${id.toUpperCase()} = 8`))).toEqual([8, 3]);
  expect(parseSparkLimits(`${id}=8`)('none')).toBeGreaterThan(100_000);
  for (const bad of ['0', '2.5', 'F64=8', '3,4', '3;', -1]) expect(parseSparkLimits(bad), `${bad}`).toBeUndefined();
});
