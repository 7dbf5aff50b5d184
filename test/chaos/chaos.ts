import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { ChainClient } from '../../client/index.js';
import { setWindow } from '../../client/maintenance.js';
import { watchStatus } from '../../client/watches.js';
import { startEmulator } from '../../emulator/index.js';
import { InvalidChainError } from '../../engine/plan/invalid-chain.js';
import {
  jobQueueId,
  jobWorkflowId,
  recordId,
  turnWorkflowId,
  WorkflowType,
  watchWorkflowId,
} from '../../engine/wire-names.js';
import { describeIfFound } from '../../runs/listed-run.js';
import { startDevServer } from '../../worker/embedded/dev-server.js';
import { findTemporalBinary } from '../../worker/embedded/temporal-binary.js';
import { detailsOf } from '../support/details.js';
import { seeded } from '../support/random.js';
import { reset } from '../support/reset.js';
import {
  duplicateJobs,
  earlyCalls,
  locksLeftBehind,
  missedCommits,
  mixedReads,
  orphans,
  overLimit,
  readings,
  silentFailures,
  staleSuccesses,
  ungatedReads,
} from './audit.js';
import {
  addFaults,
  DOOMS,
  GATED,
  LAKEHOUSES,
  MAX_SPARK_JOBS,
  READS,
  randomChain,
  WATCHED,
  WATCHED_VIEWS,
  watchedExport,
} from './faults.js';

const taskQueue = 'chaos';
const QUEUE_ID = jobQueueId(taskQueue);
const WATCH_IDS = [WATCHED.name, 'derived'].map((name) => watchWorkflowId(taskQueue, name));
const OVERLAPS = ['Deduped', 'Cancelled', 'MLV_REFRESH_CONFLICT', 'Completed'] as const;
const RUNS_AT_ONCE = 5;
const SETTLE_MS = 600_000;
const CATCH_UP_MS = 240_000;
const LOCKS_SETTLE_MS = 120_000;

/** The seed fixes the chains and the stream of draws. What each draw hits still depends on timing. No run starts after `until`. */
export async function runChaos({
  seed,
  steps,
  workerKills,
  serverKills,
  codePath,
  until = Number.POSITIVE_INFINITY,
  say = () => {},
}) {
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-chaos-'));
  const [chainDraws, faultDraws, killDraws] = [0, 1, 2].map((stream) => seeded(seed + stream));
  const fabric = await startEmulator({
    workspaces: { Sales: { lakehouses: LAKEHOUSES } },
    listLagMs: 300,
    cancelMs: 300,
    pageSize: 20,
    clockOffsetMs: 600_000,
    overlap: OVERLAPS[seed % OVERLAPS.length],
  });
  addFaults(fabric, faultDraws);
  const lineage = join(folder, 'export');
  await mkdir(lineage);
  await writeFile(join(lineage, 'views.sql'), WATCHED_VIEWS);

  const binary = await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, say);
  const serverOptions = {
    binary,
    database: join(folder, 'temporal.db'),
    logFile: join(folder, 'temporal.log'),
  };
  let server = await startDevServer(serverOptions);
  const { address } = server;
  const connection = await Connection.connect({ address });
  const client = new Client({ connection });
  const chains = new ChainClient(client, { taskQueue });
  const options = {
    url: fabric.url,
    powerBiUrl: fabric.powerBiUrl,
    oneLakeUrl: fabric.oneLakeUrl,
    credential: fabric.token,
    requestTimeoutMs: 3000,
    requestsPerMinute: 100_000,
    maxSparkJobs: MAX_SPARK_JOBS,
    chains: [WATCHED, watchedExport(lineage), GATED],
  };
  const workers = [];
  const startWorker = (which) => {
    const settings = JSON.stringify({ address, taskQueue, codePath, options });
    workers[which] = fork(new URL('worker.mjs', import.meta.url), [settings], { execArgv: [] });
    return once(workers[which], 'message');
  };
  const killWorker = (which) => workers[which]?.kill('SIGKILL') && once(workers[which], 'exit');
  /** Repeats a call to Temporal through an outage of the server. */
  const surely = (call) =>
    fabric
      .waitFor(
        () =>
          call().then(
            (value) => ({ value }),
            () => sleep(300),
          ),
        SETTLE_MS,
      )
      .then(({ value }) => value);

  const runs = [];
  const kills = { worker: 0, server: 0 };
  const repairs = { retries: 0, reruns: 0, windows: 0 };
  const struck = { reset: 0, terminate: 0 };
  const accepts = [];
  let stepsRun = 0;
  let dooms = 0;
  const nextDoom = () => DOOMS[(seed + dooms++) % DOOMS.length];
  // Terminating a job's workflow runs no code, so a person must cancel its job.
  const leftToPeople = new Set();

  const timeIsUp = () => Date.now() >= until;
  // It needs no limit, since a run that hangs meets its own.
  const shareRun = (share) => fabric.waitFor(() => stepsRun >= share * steps || timeIsUp(), Number.POSITIVE_INFINITY);

  async function kill() {
    while (kills.worker < workerKills) {
      // Spread over the whole run, however fast this machine is.
      await shareRun(kills.worker / workerKills);
      if (timeIsUp()) return;
      await sleep(killDraws.int(1000, 4000));
      // Half of the kills land between Fabric accepting a start and the worker hearing of it.
      if (kills.worker % 2 === 0) {
        const held = fabric.fault({ on: 'startJob', after: true, hang: 'headers' });
        await fabric.waitFor(() => held.hits > 0 || timeIsUp(), SETTLE_MS);
      }
      const which = killDraws.int(0, 1);
      await killWorker(which);
      kills.worker += 1;
      if (kills.server < serverKills && kills.worker >= ((kills.server + 1) * workerKills) / (serverKills + 1)) {
        await server.stop('SIGKILL');
        server = await startDevServer({
          ...serverOptions,
          choosePorts: async () => ({ port: new URL(`tcp://${address}`).port }),
        });
        kills.server += 1;
      }
      await startWorker(which);
      say(`${kills.worker} worker kills, ${kills.server} server kills, ${stepsRun} steps`);
    }
  }

  async function keepRunning(lane) {
    do {
      const id = `chaos-${runs.length}`;
      const drawn = randomChain(id, lane, chainDraws, nextDoom);
      const { chain, select, doom, endless: lakehouse, repair } = drawn;
      const entry = { id, chain };
      runs.push(entry);
      if (doom) say(`${id}: ${doom}`);
      const endless = fabric.item(lakehouse);
      const before = endless.calls.length;
      const run = await surely(() => start(id, chain, select, doom?.split(' ')[1]));
      if (doom && doom !== 'timeout') {
        await fabric.waitFor(
          () => endless.calls.slice(before).some(({ operation }) => operation === 'startJob'),
          SETTLE_MS,
        );
        await interfere(id, endless, doom);
      }
      if (repair === 'retry') await retryOnceHeld(id, drawn.accepts);
      await closed(id);
      await recordEnd(entry, run);
      if (doom === 'terminate job') await cancelByHand(endless, entry.report);
      if (drawn.accepts) await acceptAsAdvised(entry.report);
      if (repair === 'rerun' && entry.report.status === 'failed') await rerun(entry);
    } while ((stepsRun < steps || kills.worker < workerKills) && !timeIsUp());
  }

  async function recordEnd(entry, workflowId) {
    await closed(workflowId);
    entry.report = await surely(() => chains.getRun(workflowId).status());
    stepsRun += Object.values(entry.report.steps).filter((step) => step.startedAt && !step.carriedFrom).length;
  }

  /** Runs the commands with which a report's messages end. */
  async function acceptAsAdvised({ steps }) {
    const advice = Object.values<{ error?: Error; reason?: string }>(steps).map(
      ({ error, reason }) => error?.message ?? reason,
    );
    for (const name of new Set(advice.flatMap((text) => /mlvchain accept (\S+)$/.exec(text ?? '')?.[1] ?? []))) {
      const from = Date.now();
      // One that an outage cut off may have got through.
      const refused = await chains.accept(name).then(
        () => false,
        (error) => error instanceof InvalidChainError,
      );
      if (!refused) accepts.push({ name, from, to: Date.now() });
    }
  }

  async function retryOnceHeld(id, acceptsFirst) {
    const run = chains.getRun(id);
    const report = await fabric.waitFor(async () => {
      const now = await surely(() => run.status());
      return now.endedAt || now.status === 'holding' ? now : sleep(1000);
    }, SETTLE_MS);
    if (report.endedAt) return;
    if (acceptsFirst) await acceptAsAdvised(report);
    for (const [name, { status, reasonCode }] of Object.entries(report.steps)) {
      // It is refused if the hold has run out meanwhile.
      if (status === 'failed' || reasonCode === 'heldBack')
        repairs.retries += await run.retryStep(name).then(
          () => 1,
          () => 0,
        );
    }
  }

  async function rerun({ id: rerunFrom, chain }) {
    const entry = { id: `${rerunFrom}-again`, chain };
    runs.push(entry);
    await surely(() => chains.start({ chain, rerunFrom }, { id: entry.id }));
    await recordEnd(entry, entry.id);
    repairs.reruns += 1;
  }

  async function maintain() {
    for (const count = Math.ceil(steps / 100); repairs.windows < count; repairs.windows += 1) {
      await shareRun((repairs.windows + 0.3) / count);
      if (timeIsUp()) return;
      await surely(() => setWindow({ client, taskQueue }, true));
      await sleep(killDraws.int(1000, 8000));
      await strike(['none', 'terminate', 'reset'][repairs.windows % 3], QUEUE_ID);
      await surely(() => setWindow({ client, taskQueue }, false));
    }
  }

  /** Resolves with the workflow id of the chain's run, which under a backfill is not `id`. */
  async function start(id, chain, select, type) {
    if (type === 'backfill') {
      const { backfill } = await chains.backfill({ chain, from: '2026-01-01', to: '2026-01-01' }, { id });
      return (await backfill.status()).runs[0].workflowId;
    }
    if (type === 'lakehouse') {
      const args = [{ workspace: chain.workspace, ...chain.defaults, ...Object.values(chain.steps)[0] }];
      const once = { workflowId: id, workflowIdConflictPolicy: 'USE_EXISTING' };
      await client.workflow.start(WorkflowType.lakehouse, { ...once, taskQueue, args });
    } else await chains.start({ chain, select }, { id });
    return id;
  }

  /** Resets or terminates one of the run's workflows, and then cancels the run, whose endless job must stop. */
  async function interfere(id, endless, doom) {
    const [action, type] = doom.split(' ');
    const ids = {
      run: id,
      backfill: id,
      lakehouse: id,
      step: `${id}/endless`,
      job: jobWorkflowId(taskQueue, endless.id),
      turn: turnWorkflowId(taskQueue, id),
      queue: QUEUE_ID,
      record: recordId(taskQueue, fabric.item(killDraws.pick(Object.keys(GATED.steps))).id),
      watch: killDraws.pick(WATCH_IDS),
    };
    await strike(action, ids[type], !['queue', 'record'].includes(type) || killDraws.chance(0.5));
    if (type === 'watch') await applyWatch();
    await sleep(killDraws.int(0, 3000));
    await surely(async () => (await isOpen(id)) && client.workflow.getHandle(id).cancel());
  }

  /** With `reapply`, a reset sends the later signals again. */
  async function strike(action, id, reapply = true) {
    if (action !== 'reset' && action !== 'terminate') return;
    // A lakehouse has no record until its first job has ended.
    if (!(await surely(() => describeIfFound(client, id)))) return;
    const [to, requestId] = [killDraws.pick(['start', 'end']), randomUUID()];
    if (action === 'reset') await surely(() => reset(client, id, to, { requestId, reapply }));
    else await surely(async () => (await isOpen(id)) && client.workflow.getHandle(id).terminate());
    struck[action] += 1;
  }

  async function cancelByHand(endless, report) {
    if (!report.steps.endless.unconfirmed) return;
    // A start that was on its way can still make a job.
    await sleep(options.requestTimeoutMs * 1.5);
    const job = endless.jobs.findLast(({ byApi }) => byApi);
    if (!job) return;
    leftToPeople.add(job.id);
    if (!job.endedAt) job.cancel();
  }
  const applyWatch = () =>
    surely(async () =>
      Promise.all(
        (await chains.planSchedules([{ chain: WATCHED }, { chain: { name: 'derived', targetLag: '1m' } }])).map(
          (change) => change.apply(),
        ),
      ),
    );

  /** Waits until the watches say that they have caught up, ends them, and adds the typed one's runs to those that are audited. */
  async function endWatch() {
    const lastCommit = Date.now();
    const read = () => fabric.calls.some(({ operation, at }) => operation === 'headFile' && at > lastCommit + 3000);
    await fabric.waitFor(read, SETTLE_MS);
    await fabric
      .waitFor(
        async () =>
          (await sleep(1000, Promise.all(WATCH_IDS.map((id) => watchStatus(client, id))))).every(
            ({ status }) => status === 'current',
          ) && missedCommits(fabric).length === 0,
        CATCH_UP_MS,
      )
      .catch(() => {});
    for (const id of WATCH_IDS) await client.workflow.getHandle(id).terminate();
    for (const { workflowId } of await chains.listRuns({ chain: 'derived', limit: 1000 })) await closed(workflowId);
    for (const { workflowId: id, runId } of await chains.listRuns({ chain: WATCHED.name, limit: 1000 })) {
      const run = chains.getRun(id, runId);
      await run.result().catch(() => {});
      runs.push({ id, chain: WATCHED, report: await run.status() });
    }
  }
  const isOpen = async (id) => (await client.workflow.getHandle(id).describe()).status.name === 'RUNNING';
  // A reset or an outage also ends this wait, which costs the server far less than asking again and again.
  const mayHaveClosed = (id) =>
    client
      .withDeadline(Date.now() + 10_000, () => client.workflow.getHandle(id).result())
      .then(
        () => {},
        () => {},
      );
  const closed = (id) => fabric.waitFor(async () => !(await surely(() => isOpen(id))) || mayHaveClosed(id), SETTLE_MS);

  try {
    await Promise.all([0, 1].map(startWorker));
    await applyWatch();
    await Promise.all([kill(), maintain(), ...Array.from({ length: RUNS_AT_ONCE }, (_, lane) => keepRunning(lane))]);
    await endWatch();
    // Only a message starts a queue that was terminated.
    if (!(await isOpen(QUEUE_ID))) await setWindow({ client, taskQueue }, false);
    const locks = await locksLeftBehind(client, taskQueue, LOCKS_SETTLE_MS);
    const owners = await readOwners(client);
    const reports = runs.flatMap(({ report }) => Object.values(report.steps));
    return {
      exercised: {
        runs: runs.length,
        steps: stepsRun,
        succeeded: reports.filter(({ status }) => status === 'succeeded').length,
        adopted: reports.filter(({ adopted }) => adopted).length,
        shared: reports.filter(({ shared }) => shared).length,
        reused: reports.filter(({ reused }) => reused).length,
        watchRuns: runs.filter(({ chain }) => chain === WATCHED).length,
        jobs: fabric.jobs.filter(({ byApi }) => byApi).length,
        dropped: fabric.jobs.filter(({ byApi, dropped }) => byApi && dropped).length,
        cancelled: fabric.jobs.filter(({ cancelRequestedAt }) => cancelRequestedAt).length,
        faults: fabric.calls.filter(({ fault }) => fault && fault !== 'run').length,
        retryAftersRecorded: owners.flatMap(({ recordedAt }) => recordedAt).length,
        resets: struck.reset,
        terminations: struck.terminate,
        gates: reports.filter(({ quality }) => quality).length,
        readings: readings(fabric, READS).length,
        breached: reports.filter(({ error }) => error?.code === 'QualityBreached').length,
        heldBack: reports.filter(({ reasonCode }) => reasonCode === 'heldBack').length,
        accepts: accepts.length,
        fullRefreshes: fabric.jobs.filter(({ full }) => full).length,
        ...repairs,
        workerKills: kills.worker,
        serverKills: kills.server,
      },
      breaches: {
        stale: [...staleSuccesses(fabric, runs, say), ...missedCommits(fabric)],
        duplicates: duplicateJobs(fabric, leftToPeople),
        orphans: orphans(fabric).filter((id) => !leftToPeople.has(id)),
        early: earlyCalls(fabric, owners),
        silent: silentFailures(runs),
        locks,
        overLimit: overLimit(fabric, MAX_SPARK_JOBS, leftToPeople),
        mixed: mixedReads(fabric, READS),
        ungated: ungatedReads(fabric, READS, accepts),
      },
    };
  } catch (error) {
    say(error);
    for (const id of [QUEUE_ID, ...(await locksLeftBehind(client, taskQueue, 0))])
      say(`Still there: ${id} ${await detailsOf(client, id).catch(() => '')}`);
    throw error;
  } finally {
    await Promise.all([fabric.close(), killWorker(0), killWorker(1)]);
    await server.stop();
    await connection.close();
    await rm(folder, { recursive: true, force: true });
  }
}

async function readOwners(client) {
  const owners = [];
  for await (const { workflowId, runId, closeTime } of client.workflow.list({
    query: 'WorkflowType = "fabricRefreshJob"',
  })) {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    const recordedAt = events.flatMap(({ eventTime, activityTaskCompletedEventAttributes: done }) => {
      const answer = done && defaultPayloadConverter.fromPayload(done.result.payloads[0]).value;
      return answer?.retryAfterMs > 0 && answer.kind !== 'paced'
        ? [Number(eventTime.seconds) * 1000 + eventTime.nanos / 1e6]
        : [];
    });
    owners.push({ itemId: workflowId.split('/').at(-1), closedAt: closeTime?.getTime() ?? Date.now(), recordedAt });
  }
  return owners;
}
