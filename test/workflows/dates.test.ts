import { describe } from 'vitest';
import { dated, daysLoaded, WITH_NOTEBOOK } from '../support/dated.js';
import { receiver } from '../support/receiver.js';
import { chainOf, FOREVER, ourJobs, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'Broken', message: 'It broke.' } };
const statusesOf = ({ runs }) => runs.map(({ status }) => status);

describe.concurrent("a run's time", () => {
  test('is kept by a rerun on a later day, which cannot be given another', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator: WITH_NOTEBOOK });
    const chain = dated({ schedule: { cron: '0 2 * * *', timeZone: 'Asia/Tokyo' } });
    fabric.item('load').script(BROKEN, BROKEN);
    expect((await run({ chain, at: '2026-01-05' }, { id: 'dated-1' })).at).toBe('2026-01-04T15:00:00.000Z');
    expect((await run({ chain, rerunFrom: 'dated-1', at: '2026-01-06' })).reason).toMatch(/A rerun keeps the time/);
    await run({ chain, rerunFrom: 'dated-1' }, { id: 'dated-2' });
    expect(await run({ rerunFrom: 'dated-2' })).toMatchObject({ status: 'succeeded', at: '2026-01-04T15:00:00.000Z' });
    expect(daysLoaded(fabric)).toEqual(['2026-01-05', '2026-01-05', '2026-01-05']);
  });

  test("may be yesterday, counted from the run's start, and a backfill names it by date", async ({ world, expect }) => {
    const chain = dated({ schedule: { cron: '0 0 * * *', timeZone: 'Asia/Tokyo' } });
    const { fabric, chains, run } = await world({ emulator: WITH_NOTEBOOK, activities: { chains: [chain] } });
    const yesterday = () => new Date(Date.now() + (9 - 24) * 3_600_000).toISOString().slice(0, 10);
    const before = yesterday();
    const { at } = await run({ chain: 'test', at: 'yesterday' });
    const { backfill } = await chains.backfill({ chain: 'test', from: 'yesterday', to: 'yesterday' });
    const { command } = await backfill.result();
    const days = daysLoaded(fabric);
    for (const day of days) expect([before, yesterday()]).toContain(day);
    expect(Date.parse(at)).toBe(Date.parse(`${days[0]}T00:00+09:00`));
    expect(command).toContain(`--from ${days[1]} --to ${days[1]}`);
  });

  test("history tells a step's waiting from its work", async ({ world, expect }) => {
    const { fabric, chains, start } = await world();
    const theirs = fabric.item('a').startJob(FOREVER);
    const run = await start(chainOf({ a: {} }, { name: 'waits' }));
    await run.until(({ steps }) => steps.a?.status === 'waiting');
    theirs.finish();
    const { startedAt, endedAt, waitedMs } = (await run.result()).steps.a;
    expect(waitedMs).toBeGreaterThan(0);
    const latestMs = Date.parse(endedAt) - Date.parse(startedAt) - waitedMs;
    expect((await chains.history('waits')).steps).toMatchObject({ a: { waitedMs, latestMs } });
  });

  test('a backfill goes on past a failed day, alerts once, and redoes only what failed', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const { url, received } = await receiver(onTestFinished);
    const chain = dated({ onFailure: 'hold' }, { a: { dependsOn: 'load' } });
    const { fabric, chains } = await world({
      emulator: WITH_NOTEBOOK,
      activities: { webhookUrl: url, chains: [chain] },
    });
    const backfill = async (more) => {
      const input = { chain: 'test', from: '2026-01-01', to: '2026-01-02', ...more };
      return (await chains.backfill(input, { id: 'fill' })).backfill.result();
    };
    fabric.item('a').script(BROKEN);
    expect(statusesOf(await backfill())).toEqual(['failed', 'succeeded']);
    const command = 'mlvchain backfill test --from 2026-01-01 --to 2026-01-02 --id fill';
    await fabric.waitFor(() => received.length > 0);
    expect(received).toMatchObject([{ event: 'failed', command, text: expect.stringMatching(/2026-01-01.*It broke/) }]);

    expect(statusesOf(await backfill({ dryRun: true }))).toEqual(['pending', 'succeeded']);
    expect(await backfill()).toMatchObject({ status: 'succeeded', runs: [{ status: 'succeeded' }, { earlier: true }] });
    expect(daysLoaded(fabric)).toEqual(['2026-01-01', '2026-01-02']);
    expect(ourJobs(fabric.item('a'))).toHaveLength(3);
  });

  test('a backfill stops at a failure if asked to, and is cancelled as a whole', async ({ world, expect }) => {
    const { fabric, chains, jobOn } = await world({ emulator: WITH_NOTEBOOK });
    const input = { chain: dated({ name: 'stops' }), from: '2026-01-01', to: '2026-01-03', stopOnFailure: true };
    fabric.item('load').script(BROKEN, FOREVER);
    expect(statusesOf(await (await chains.backfill(input)).backfill.result())).toEqual([
      'failed',
      'pending',
      'pending',
    ]);

    const { backfill } = await chains.backfill(input);
    const job = await jobOn('load', 2);
    expect((await chains.backfill(input)).attached).toBe(true);
    await expect(chains.backfill({ ...input, to: '2026-01-04' })).rejects.toThrow('is open, with other days');
    await backfill.cancel();
    const report = await backfill.result();
    expect([report.status, job.status, ...statusesOf(report)]).toEqual([
      'cancelled',
      'Cancelled',
      'cancelled',
      'pending',
      'pending',
    ]);
  });
});
