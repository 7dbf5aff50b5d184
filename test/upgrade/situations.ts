// What 0.2.0 can leave open, and 0.1.0 cannot. Each situation has chains and items of its own, so that many share one
// upgrade. They look only at what a user sees, since how a workflow keeps its state is free to change.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../support/terminal.js';
import { callsTo, FOREVER } from '../support/world.js';
import { SECOND } from './release.js';
import { chain, NEVER, openStage, patiently, shows, succeeds } from './stage.js';

interface Situation {
  chains: object[];
  lakehouses?: unknown[];
  notebooks?: string[];
  /** Called before any chain is applied. */
  script?(fabric): void;
  /** Runs on the release's worker. What it resolves with is given to `finish`. */
  open(stage): Promise<unknown>;
  withNoWorker?(stage): void;
  /** Runs on today's worker. */
  finish(stage, opened): Promise<void>;
}

const CAPACITY = '0f3c2a54-7b1e-4c55-9d0a-6e8f1b2c3d4e';
const LIMIT = 2;
const LINE = { holders: ['brief', 'long'], waiters: ['second', 'third', 'first'], newcomer: 'fourth' };

/** Opens the situations on 0.2.0, upgrades, and finishes them. The hooks run between those. */
export async function acrossUpgrade(
  world,
  situations: Situation[],
  { before, after }: Partial<Record<'before' | 'after', (stage) => Promise<void>>> = {},
) {
  const all = (key) => situations.flatMap((situation) => situation[key] ?? []);
  const stage = await openStage(world, SECOND, {
    chains: all('chains'),
    emulator: {
      capacities: { default: {}, small: { id: CAPACITY, maxSparkJobs: LIMIT } },
      workspaces: {
        Sales: { lakehouses: all('lakehouses'), notebooks: all('notebooks') },
        Small: { capacity: 'small', lakehouses: Object.values(LINE).flat() },
      },
    },
    env: { MLVCHAIN_MAX_SPARK_JOBS: `100,${CAPACITY}=${LIMIT}` },
  });
  for (const situation of situations) situation.script?.(stage.fabric);
  await succeeds(stage.released, 'apply');
  const opened = await allOf(situations.map((situation) => situation.open(stage)));
  await before?.(stage);

  // A kill would often cut off a watch's call, which costs minutes.
  const newWorker = await stage.upgrade('SIGTERM', () => {
    for (const situation of situations) situation.withNoWorker?.(stage);
  });
  // A workflow that cannot be replayed stands still, so this must be checked after a timeout too.
  onTestFinished(() => expect(newWorker.output.stderr.match(/nondeterminism.*/i)?.[0]).toBeUndefined());
  await untilAllAnswer(stage);
  await after?.(stage);
  await allOf(situations.map((situation, n) => situation.finish(stage, opened[n])));
}

/** The new worker must first replay all that is open. On a busy machine a command would give up before it had. */
async function untilAllAnswer({ client, taskQueue }) {
  const query = `TaskQueue = "${taskQueue}" AND ExecutionStatus = "Running"`;
  const ids = [];
  for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
  await allOf(ids.map((id) => patiently(() => client.workflow.getHandle(id).query('__temporal_workflow_metadata'))));
}

/** Reports every situation that failed, and leaves none at work when the test ends. */
async function allOf(promises) {
  const errors = (await Promise.allSettled(promises)).flatMap((one) => (one.status === 'rejected' ? [one.reason] : []));
  if (errors.length > 0) throw new AggregateError(errors);
  return Promise.all(promises);
}

const followed = (cli, run, code = 0) => cli.json(`status ${run} --watch`, code);
const twoSteps = (name) => chain(name, { [name]: {}, [`after-${name}`]: { dependsOn: name } });
const dated = (name, rest = {}) => chain(name, { load: { notebook: name, parameters: { at: '${run.time}' } } }, rest);
const timesLoaded = ({ jobsOn }, name) => jobsOn(name).map(({ parameters }) => Date.parse(parameters.at));
const jobCounts = ({ jobsOn }, ...names) => names.map((name) => jobsOn(name).length);

/** Two steps, of which only the first ever has a new commit in its source. */
const sourced = (name) => ({
  [name]: { sources: `${name}-raw.dbo.orders` },
  [`${name}-still`]: { sources: `${name}-raw.dbo.stores` },
});
export const watched = (name) => chain(name, sourced(name), { targetLag: '1m' });
export const watchedLakehouses = (name) => [
  { name: `${name}-raw`, tables: ['dbo.orders', 'dbo.stores'] },
  name,
  `${name}-still`,
];

/** Older than the target lag, so that a run is due at once. */
export function commitOverdue(fabric, name) {
  fabric
    .item(`${name}-raw`)
    .table('dbo.orders')
    .commit({ at: Date.now() - 65_000 });
}

async function untilCurrent({ until, jobOn }, cli, name, nthJob) {
  // Asking the emulator costs less than starting a command.
  const job = await jobOn(name, nthJob);
  await until(() => job.status === 'Completed');
  await shows(cli, `status ${name}`, { watch: { status: 'current', lagMs: 0, lastRun: { status: 'succeeded' } } });
}

async function refreshesOnlyTheChange(stage, name) {
  await untilCurrent(stage, stage.today, name, 2);
  expect(jobCounts(stage, name, `${name}-still`)).toEqual([2, 1]);
}

export const idleWatch = (name): Situation => ({
  chains: [watched(name)],
  lakehouses: watchedLakehouses(name),
  open: (stage) => untilCurrent(stage, stage.released, name, 1),
  withNoWorker: ({ fabric }) => commitOverdue(fabric, name),
  finish: (stage) => refreshesOnlyTheChange(stage, name),
});

export const pausedWatch = (name): Situation => ({
  ...idleWatch(name),
  async open(stage) {
    await untilCurrent(stage, stage.released, name, 1);
    await succeeds(stage.released, `schedules pause ${name}`);
  },
  async finish(stage) {
    // Once it has a lag it has seen the commit, and only the pause keeps it from running.
    await shows(stage.today, `status ${name}`, {
      watch: { status: 'paused', lagMs: expect.toSatisfy((ms) => ms > 0) },
    });
    expect(stage.jobsOn(name)).toHaveLength(1);
    await succeeds(stage.today, `schedules resume ${name}`);
    await refreshesOnlyTheChange(stage, name);
  },
});

export const watchWithRun = (name): Situation => ({
  chains: [watched(name)],
  lakehouses: watchedLakehouses(name),
  script: (fabric) => fabric.item(name).script(FOREVER),
  async open({ released, jobOn }) {
    await jobOn(name);
    return (await released.json(`status ${name}`)).watch.openRun.workflowId;
  },
  async finish(stage, workflowId) {
    const { today, jobsOn } = stage;
    await shows(today, `status ${name}`, { watch: { status: 'running', openRun: { workflowId } } });
    jobsOn(name)[0].finish();
    await shows(today, `status ${name}`, {
      watch: { status: 'current', lastRun: { workflowId, status: 'succeeded' } },
    });
    expect(jobsOn(name)).toHaveLength(1);
    commitOverdue(stage.fabric, name);
    await refreshesOnlyTheChange(stage, name);
  },
});

export function capacityLine(): Situation {
  const { holders, waiters, newcomer } = LINE;
  const names = Object.values(LINE).flat();
  const inTurn = ['first', 'second', 'third', 'fourth'];
  const untilLineIs = (cli, waiting) =>
    patiently(async () => {
      const line = (await cli.json('queue')).find(({ name }) => name === CAPACITY);
      const named = (tickets = []) => tickets.map(({ name }) => name.split('/')[0]);
      expect([line?.permits, named(line?.holders).sort(), named(line?.waiting)]).toEqual([LIMIT, holders, waiting]);
    });
  return {
    chains: names.map((name) =>
      chain(name, { [name]: {} }, { workspace: 'Small', priority: name === 'first' ? 5 : 0 }),
    ),
    script(fabric) {
      for (const name of holders) fabric.item(name).script(FOREVER);
    },
    async open({ released, jobOn }) {
      await Promise.all(holders.map((name) => succeeds(released, `run ${name} --detach`).then(() => jobOn(name))));
      for (const [n, name] of waiters.entries()) {
        await succeeds(released, `run ${name} --detach`);
        await untilLineIs(
          released,
          inTurn.filter((one) => waiters.slice(0, n + 1).includes(one)),
        );
      }
    },
    async finish(stage) {
      const { until, chains, today, jobsOn } = stage;
      const result = (name) => chains.getRun(`mlvchain-${name}`).result();
      await succeeds(today, `run ${newcomer} --detach`);
      await untilLineIs(today, inTurn);

      // The other holder stays, so the waiters pass through one permit.
      jobsOn('brief')[0].finish();
      await until(() => inTurn.every((name) => jobsOn(name)[0]?.endedAt <= Date.now()));
      jobsOn('long')[0].finish();
      for (const name of names) expect((await result(name)).status, name).toBe('succeeded');
      expect(jobCounts(stage, ...names)).toEqual(names.map(() => 1));
      const jobs = ['brief', ...inTurn].map((name) => jobsOn(name)[0]);
      for (const [n, name] of inTurn.entries())
        expect(jobs[n + 1].createdAt, name).toBeGreaterThanOrEqual(jobs[n].endedAt);
    },
  };
}

/** One day is done, one has its job running, and one is still to start. */
export const backfill = (name): Situation => ({
  chains: [dated(name, { schedule: { cron: '0 2 1-3 1 *' } })],
  notebooks: [name],
  script: (fabric) => fabric.item(name).script({}, FOREVER),
  async open({ released, client, jobOn }) {
    // Or it would fire by itself on those days.
    await client.schedule.getHandle(`mlvchain-${name}`).delete();
    const { workflowId } = await released.json(`backfill ${name} --from 2026-01-01 --to 2026-01-03 --detach`);
    await jobOn(name, 2);
    return workflowId;
  },
  withNoWorker: ({ jobsOn }) => jobsOn(name)[1].finish(),
  async finish(stage, workflowId) {
    const succeeded = { status: 'succeeded' };
    expect(await followed(stage.today, workflowId)).toMatchObject({ ...succeeded, runs: Array(3).fill(succeeded) });
    expect(timesLoaded(stage, name)).toEqual([1, 2, 3].map((day) => Date.UTC(2026, 0, day, 2)));
  },
});

/** Two steps have synced, and neither has yet been able to read its metrics. */
export function gates(name): Situation {
  const steps = ['clean', 'lossy'];
  const gated = { quality: { maxDroppedRows: 0 } };
  return {
    chains: [chain(name, { clean: gated, lossy: gated })],
    lakehouses: steps,
    script: (fabric) => fabric.item('lossy').script({ views: [{ dropped: 7825 }] }),
    async open({ fabric, until, released }) {
      const faults = steps.map((item) =>
        fabric.fault({
          on: 'getLakehouse',
          item,
          times: Number.POSITIVE_INFINITY,
          chance: () => callsTo(fabric.item(item), 'syncSqlEndpoint').length > 0,
          reply: { status: 503 },
        }),
      );
      await succeeds(released, `run ${name} --detach`);
      await until(() => faults.every(({ hits }) => hits > 1));
      expect(fabric.sqlLogins).toEqual([]);
      return faults;
    },
    async finish(stage, faults) {
      for (const fault of faults) fault.remove();
      expect((await followed(stage.today, name, 1)).steps).toMatchObject({
        clean: { status: 'succeeded', quality: [{ rowsDropped: 0 }] },
        lossy: { status: 'failed', error: { code: 'QualityBreached' }, quality: [{ rowsDropped: 7825 }] },
      });
      expect(jobCounts(stage, ...steps)).toEqual([1, 1]);
      expect(steps.map((item) => callsTo(stage.fabric.item(item), 'syncSqlEndpoint').length)).toEqual([1, 1]);
    },
  };
}

export const nexusRequest = (name): Situation => ({
  chains: [twoSteps(name)],
  lakehouses: [name, `after-${name}`],
  script: (fabric) => fabric.item(name).script(FOREVER),
  async open({ address, client, taskQueue, jobOn }) {
    const spec = { name, target: { worker: { namespace: 'default', taskQueue } } };
    await client.connection.operatorService.createNexusEndpoint({ spec });
    const connection = await NativeConnection.connect({ address });
    const workflowsPath = fileURLToPath(new URL('nexus-caller.ts', import.meta.url));
    const worker = await Worker.create({ connection, taskQueue: 'caller', workflowsPath, debugMode: true });
    const running = worker.run().finally(() => connection.close());
    onTestFinished(() => {
      worker.shutdown();
      return running;
    });
    const caller = await client.workflow.start('refresh', {
      taskQueue: 'caller',
      workflowId: name,
      args: [name, name],
    });
    await jobOn(name);
    return caller;
  },
  async finish(stage, caller) {
    const [job] = stage.jobsOn(name);
    job.finish();
    await stage.jobOn(`after-${name}`);
    expect(await caller.result()).toMatchObject({ status: 'succeeded', steps: { [name]: { jobId: job.id } } });
    expect(jobCounts(stage, name, `after-${name}`)).toEqual([1, 1]);
  },
});

export const reusedJob = (name): Situation => ({
  chains: [chain(name, sourced(name))],
  lakehouses: watchedLakehouses(name),
  open: ({ released }) => released.json(`run ${name}`),
  withNoWorker: ({ fabric }) => fabric.item(`${name}-raw`).table('dbo.orders').commit(),
  async finish(stage) {
    const { steps } = await stage.today.json(`run ${name}`);
    const still = `${name}-still`;
    expect(jobCounts(stage, name, still)).toEqual([2, 1]);
    expect(steps).toMatchObject({
      [name]: { status: 'succeeded', jobId: stage.jobsOn(name)[1].id },
      [still]: { status: 'succeeded', jobId: stage.jobsOn(still)[0].id, reused: true },
    });
  },
});

/** A schedule with three starts behind its open run. `endOpenRun` ends that run, once the schedule has been paused. */
export function waitingStarts(name) {
  const STARTS = 4;
  const untilItIs = (cli, state) =>
    shows(cli, 'schedules list', {
      schedules: expect.arrayContaining([expect.objectContaining({ chain: name, ...state })]),
    });
  let times: number[];
  return {
    chains: [dated(name, { schedule: NEVER })],
    notebooks: [name],
    script: (fabric) => fabric.item(name).script(FOREVER),
    async open({ released, client, jobOn }) {
      // A cron cannot fire more often than once a minute.
      await client.schedule.getHandle(`mlvchain-${name}`).update((schedule) => {
        const first = Math.ceil(Date.now() / 1000) * 1000 + 10_000;
        times = Array.from({ length: STARTS }, (_, n) => first + n * 1000);
        const spec = { intervals: [{ every: '1s' }], startAt: new Date(first), endAt: new Date(times.at(-1)) };
        return { ...schedule, spec };
      });
      await jobOn(name);
      await untilItIs(released, { waiting: STARTS - 1 });
    },
    /** Temporal then drops the starts, so that only what the release has stored can bring them back. */
    async endOpenRun({ client, jobsOn }) {
      jobsOn(name)[0].finish();
      const schedule = client.schedule.getHandle(`mlvchain-${name}`);
      await eventually(async () => expect(Number((await schedule.describe()).raw.info.bufferSize ?? 0)).toBe(0));
    },
    async isStillPaused({ today, jobsOn }) {
      await untilItIs(today, { paused: true, waiting: STARTS - 1 });
      expect(jobsOn(name)).toHaveLength(1);
    },
    async finish(stage) {
      await stage.jobOn(name, STARTS);
      await untilItIs(stage.today, {
        paused: false,
        waiting: 0,
        lastRun: expect.objectContaining({ status: 'succeeded' }),
      });
      expect(timesLoaded(stage, name)).toEqual(times);
    },
  };
}

export function pausedSchedule(name): Situation {
  const schedule = waitingStarts(name);
  return {
    ...schedule,
    async open(stage) {
      await schedule.open(stage);
      await succeeds(stage.released, `schedules pause ${name}`);
      await schedule.endOpenRun(stage);
    },
    async finish(stage) {
      await schedule.isStillPaused(stage);
      await succeeds(stage.today, `schedules resume ${name}`);
      await schedule.finish(stage);
    },
  };
}

/** Its first job ends while there is no worker, and its second step is still to start. */
export const openRun = (name): Situation => ({
  chains: [twoSteps(name)],
  lakehouses: [name, `after-${name}`],
  script: (fabric) => fabric.item(name).script(FOREVER),
  open: ({ released, jobOn }) => succeeds(released, `run ${name} --detach`).then(() => jobOn(name)),
  withNoWorker: ({ jobsOn }) => jobsOn(name)[0].finish(),
  async finish(stage) {
    await stage.jobOn(`after-${name}`);
    expect(await followed(stage.today, name)).toMatchObject({ status: 'succeeded' });
    expect(jobCounts(stage, name, `after-${name}`)).toEqual([1, 1]);
  },
});
