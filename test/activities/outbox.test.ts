import { expect, test } from 'vitest';
import { bodyFor } from '../../alerts/deliver.js';
import { afterTry, nextMessage, post, undeliveredIn } from '../../alerts/outbox.js';

const [SECOND, DAY] = [1000, 86_400_000];
const sending = (n) => ({
  destination: 'teams',
  setting: 'MLVCHAIN_TEAMS_URL',
  alert: { event: 'failed', chain: `chain-${n}`, cause: '語'.repeat(3000) },
});

/** Posts an alert at each of `times`, and tries to deliver each second. */
function play(times, untilMs, answer = (_now) => undefined) {
  const [outbox, tries] = [{}, []];
  for (let now = 0; now <= untilMs; now += SECOND) {
    post(
      outbox,
      times.flatMap((time, n) => (time === now ? [sending(n)] : [])),
      now,
    );
    const channel = outbox.MLVCHAIN_TEAMS_URL;
    const sent = nextMessage(channel, now);
    if (sent.length === 0) continue;
    tries.push({ now, sent });
    afterTry(channel, sent, answer(now), now);
  }
  return { outbox, tries };
}

test("a flood keeps its order, and stays within Teams' rate and size", () => {
  const times = Array.from({ length: 300 }, (_, n) => n * 2 * SECOND);
  const { tries } = play(times, 900 * SECOND);
  expect(tries.flatMap(({ sent }) => sent.map(({ alert }) => alert.chain))).toEqual(times.map((_, n) => `chain-${n}`));
  for (const { now, sent } of tries) {
    expect(tries.filter((other) => other.now >= now && other.now <= now + 300 * SECOND).length).toBeLessThanOrEqual(25);
    expect(Buffer.byteLength(JSON.stringify(bodyFor('teams', ...sent)))).toBeLessThan(28_000);
  }
});

test('a Retry-After is kept, and needs nobody', () => {
  const throttled = (now) => (now === 0 ? { message: '429', final: false, retryAfterMs: 30 * SECOND } : undefined);
  expect(undeliveredIn(play([0], SECOND, throttled).outbox, SECOND)).toEqual([]);
  expect(play([0], 60 * SECOND, throttled).tries.map(({ now }) => now)).toEqual([0, 30 * SECOND]);
});

test('an alert is tried for a day, and then still needs attention', () => {
  const { outbox, tries } = play([0], DAY + 3600 * SECOND, () => ({ message: 'It is down.', final: false }));
  expect(tries.at(-1).now).toSatisfy((now) => now > DAY && now < DAY + 1800 * SECOND);
  expect(undeliveredIn(outbox, 2 * DAY)).toEqual(['The "failed" alert of chain-0 was not delivered. It is down.']);
});
