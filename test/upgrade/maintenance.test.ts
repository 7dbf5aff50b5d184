import { expect } from 'vitest';
import { test } from '../support/world.js';
import { acrossUpgrade, backfill, idleWatch, openRun, waitingStarts } from './situations.js';
import { chain, NEVER, shows, succeeds } from './stage.js';

test("today's resume closes a maintenance window of 0.2.0, and leaves other pauses alone", async ({ world }) => {
  const schedule = waitingStarts('nightly');
  const run = openRun('by-hand');
  const pausedBefore = {
    ...run,
    chains: [...run.chains, chain('off', { 'by-hand': {} }, { schedule: NEVER })],
    async open(stage) {
      await run.open(stage);
      await Promise.all(['pause by-hand', 'schedules pause off'].map((line) => succeeds(stage.released, line)));
    },
    async finish(stage) {
      const { today, jobsOn } = stage;
      expect(await today.json('status by-hand')).toMatchObject({ status: 'paused' });
      expect((await today.json('schedules list')).schedules).toContainEqual(
        expect.objectContaining({ chain: 'off', paused: true }),
      );
      expect(jobsOn('after-by-hand')).toEqual([]);
      await succeeds(today, 'resume by-hand');
      await run.finish(stage, undefined);
    },
  };

  await acrossUpgrade(world, [schedule, idleWatch('watched'), backfill('days'), openRun('open'), pausedBefore], {
    async before(stage) {
      await succeeds(stage.released, 'pause --all');
      await schedule.endOpenRun(stage);
    },
    async after(stage) {
      const { today, jobsOn } = stage;
      await Promise.all([
        schedule.isStillPaused(stage),
        shows(today, 'status watched', { watch: { status: 'paused', lagMs: expect.toSatisfy((ms) => ms > 0) } }),
        shows(today, 'status mlvchain-days-backfill', { paused: true }),
        shows(today, 'status open', { status: 'paused', steps: { open: { status: 'succeeded' } } }),
      ]);
      expect(['watched', 'days', 'after-open'].map((name) => jobsOn(name).length)).toEqual([1, 2, 0]);
      await succeeds(today, 'resume --all');
    },
  });
});
