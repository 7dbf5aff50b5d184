// The trial of doctor --live, with the waits of a run shortened. doctor-live.test.ts has the command.
import { describe, expect, test, vi } from 'vitest';
import { ASSUMPTIONS } from '../../cli/commands/doctor/live/assumptions.js';
import { runTrial } from '../../cli/commands/doctor/live/trial.js';
import { CliError } from '../../cli/exit.js';
import { startEmulator } from '../../emulator/index.js';
import { FabricClient } from '../../fabric/index.js';
import { connectWithTedious } from '../../fabric/sql/tedious.js';

vi.mock('../../cli/render/output.js');

const forever = Number.POSITIVE_INFINITY;
const timing = { callMs: 20_000, pickUpMs: 0, startMs: 20_000, catchUpMs: 300, patienceMs: 20_000 };

/** The refresh that is followed runs until the one on top of it has started, so that no test depends on speed. */
async function tryOut({
  options = {},
  lakehouse = {},
  moreViews = [{ name: 'dbo.weekly', reads: ['dbo.daily'] }],
  plan = {},
  arrange = (_fabric, _lh, _stop) => {},
  waits = {},
  timeoutMs = 30_000,
}) {
  const tables = [{ name: 'dbo.daily', reads: ['dbo.orders'] }, 'dbo.orders', ...moreViews];
  const lakehouses = [{ name: 'lh', tables, views: ['dbo.daily'], ...lakehouse }];
  const fabric = await startEmulator({ jobMs: 0, retryAfterSeconds: 0, workspaces: { W: { lakehouses } }, ...options });
  try {
    const lh = fabric.item('lh');
    const stop = new AbortController();
    lh.always({ durationMs: forever, ...plan });
    arrange(fabric, lh, () => stop.abort(new CliError('Interrupted.', 3)));
    const thirdStart = () => lh.calls.filter(({ operation, status }) => operation === 'startJob' && status !== 429)[2];
    const finish = () => thirdStart() && !plan.durationMs && lh.jobs.map((job) => job.finish());
    fabric.fault({ on: ['getJob', 'listJobs'], times: forever, run: finish });
    const { url, powerBiUrl, oneLakeUrl, token: credential } = fabric;
    const { findings, error } = await runTrial({
      fabric: new FabricClient({ url, powerBiUrl, oneLakeUrl, credential }),
      connect: connectWithTedious,
      lakehouse: { workspaceId: lh.workspaceId, itemId: lh.id, name: 'lh' },
      timing: { ...timing, ...waits },
      timeoutMs,
      signal: stop.signal,
    });
    const having = (wanted) => findings.filter(({ result }) => result === wanted).map(({ id }) => id);
    const running = lh.jobs.filter(({ endedAt }) => endedAt === undefined);
    return { findings, error, broken: having('not held'), untested: having('not tested'), lh, running };
  } finally {
    await fabric.close();
  }
}

const always = (fault) => (fabric) => fabric.fault({ times: forever, ...fault });
const noRetry = { patienceMs: 1 };

describe.concurrent('the trial', () => {
  test.for(['Deduped', 'Cancelled', 'MLV_REFRESH_CONFLICT'])(
    'finds that all holds, with overlaps that end %s',
    async (overlap) => {
      const { broken, untested, error, lh } = await tryOut({ options: { overlap, clockOffsetMs: 600_000 } });
      expect({ broken, untested, error }).toEqual({ broken: [], untested: [], error: undefined });
      expect(lh.jobs.map(({ status, dropped }) => dropped || status)).toEqual([
        'Cancelled',
        'Completed',
        true,
        'Completed',
      ]);
      expect(lh.jobs[3]).toMatchObject({ full: true, views: [{ name: 'dbo.daily' }] });
      expect(lh.definitions).toEqual([]);
    },
  );

  const relabel = (fabric, lh) =>
    fabric.fault({
      on: 'listJobs',
      times: 4,
      run: () => lh.jobs.map((job) => Object.assign(job, { invokeType: 'Api' })),
    });
  const refuseThird = (fabric) => fabric.fault({ on: 'startJob', skip: 2, reply: { status: 409 } });
  const beforeSelection = (act) => (fabric, lh) => fabric.fault({ on: 'createDefinition', run: () => act(lh) });
  const breaks = [
    ['job-id', { plan: { withoutId: true } }, '1 of 4 starts'],
    ['listed', { options: { listLagMs: 60_000 }, waits: { startMs: 0 } }, 'still missing'],
    ['label', { arrange: relabel }, 'Api'],
    ['start-time', { options: { startTimeShiftMs: -60_000 } }, 'before the listing'],
    ['statuses', { plan: { status: 'Paused' } }, 'Paused'],
    ['cancel', { plan: { completesOnCancel: true } }, 'ended Completed'],
    ['overlap', { options: { concurrentRefreshes: true } }, 'the second Completed'],
    ['overlap', { arrange: refuseThird }, 'refused as Http409'],
    ['sync', { arrange: (_, lh) => lh.scriptSync({ fail: { errorCode: 'Broken' } }) }, 'Broken'],
    ['sql-login', { lakehouse: { refuseSqlLogin: true }, waits: { patienceMs: 2000 } }, 'refused'],
    ['metrics-columns', { lakehouse: { metricsWithout: ['TotalRowsDropped'] } }, 'column is missing'],
    ['metrics-times', { lakehouse: { metricsOffsetMs: 7_200_000 } }, "2 h after the job's end"],
    ['metrics-counts', { plan: { views: [{ processed: 1, dropped: 2 }] } }, '0 of 2 rows'],
    ['delta-log', { arrange: always({ on: 'listPaths', reply: { status: 403 } }) }, 'could not be read'],
    [
      'delta-log',
      { arrange: always({ on: 'headFile', reply: { status: 200, headers: { etag: 'other' } } }) },
      'another ETag',
    ],
    [
      'view-commit',
      {
        lakehouse: { tables: [{ name: 'dbo.daily', reads: ['dbo.orders'], ageMs: 60_000 }] },
        arrange: (_, lh) => Object.assign(lh.table('daily'), { write() {} }),
      },
      'had no commit',
    ],
    ['selection', { arrange: beforeSelection((lh) => lh.table('weekly').commit()) }, '1 of 1 other'],
    ['selection', { arrange: beforeSelection((lh) => Object.assign(lh.table('daily'), { write() {} })) }, 'no commit'],
    ['selection', { arrange: always({ on: 'createDefinition', reply: { status: 400 } }) }, 'refused'],
    ['view-metadata', { lakehouse: { tables: [{ name: 'dbo.daily', view: true }] } }, '0 of 1 view'],
  ];

  test.for(breaks)('finds that only %s does not hold', async ([id, setUp, measured]) => {
    const { broken, findings, running, error } = await tryOut(setUp);
    expect({ broken, running, error }).toEqual({ broken: [id], running: [], error: undefined });
    expect(findings.find((one) => one.id === id).measured).toContain(measured);
  });

  test('is broken here for every assumption', () => {
    expect([...new Set(breaks.map(([id]) => id))]).toEqual(Object.keys(ASSUMPTIONS));
  });

  test('does not judge what a short job cannot show', async () => {
    const { broken, untested } = await tryOut({ arrange: (_, lh) => lh.always({ durationMs: 0 }) });
    expect({ broken, untested }).toEqual({ broken: [], untested: ['cancel', 'overlap'] });
  });

  test('selects a view that has others above and below it', async () => {
    const moreViews = [
      { name: 'dbo.weekly', reads: ['dbo.daily'] },
      { name: 'dbo.yearly', reads: ['dbo.weekly'] },
    ];
    const { broken, lh } = await tryOut({ moreViews });
    expect({ broken, views: lh.jobs[3].views }).toMatchObject({ broken: [], views: [{ name: 'dbo.weekly' }] });
  });

  test('starts no selection in a lakehouse of one view', async () => {
    const { untested, lh } = await tryOut({ moreViews: [] });
    expect({ untested, jobs: lh.jobs.length }).toEqual({ untested: ['selection'], jobs: 3 });
  });

  test('deletes its definition after an interruption, or gives the command', async () => {
    const stopped = await tryOut({
      arrange: (fabric, _, stop) => fabric.fault({ on: 'startJob', skip: 3, run: stop }),
    });
    expect({ running: stopped.running, definitions: stopped.lh.definitions }).toEqual({ running: [], definitions: [] });
    const { error, lh } = await tryOut({ arrange: always({ on: 'deleteDefinition', reply: { status: 403 } }) });
    expect(error.message).toMatch(new RegExp(`definitions delete .* ${lh.definitions[0].displayName}$`));
  });

  test('reports a refresh that fails, and blames no assumption', async () => {
    const { broken, error } = await tryOut({ plan: { fail: { errorCode: 'MLV_NOT_FOUND', message: 'No such view' } } });
    expect(broken).toEqual([]);
    expect(error).toMatchObject({ exitCode: 1, message: expect.stringContaining('(MLV_NOT_FOUND): No such view') });
  });

  test('rides out throttling and a lost reply, and repeats no start', async () => {
    const arrange = (fabric) => {
      fabric.fault({ on: 'startJob', reply: { status: 429, headers: { 'retry-after': 0 } } });
      fabric.fault({ on: 'startJob', after: true, drop: true });
      fabric.fault({ on: 'cancelJob', reply: { status: 404 } });
      fabric.fault({ on: 'getJob', reply: { status: 503 } });
    };
    const { broken, untested, lh } = await tryOut({ arrange });
    expect({ broken, untested, jobs: lh.jobs.length }).toEqual({ broken: [], untested: [], jobs: 4 });
  });
});

describe.concurrent('no job is left running', () => {
  test.for([0, 1, 2])('after an interruption during start %i, even if its reply is lost', async (skip) => {
    const arrange = (fabric, _, stop) =>
      fabric.fault({ on: 'startJob', skip, run: stop, after: true, drop: skip === 1 });
    const { error, running, lh } = await tryOut({ arrange, plan: { durationMs: forever, cancelMs: 50 } });
    expect({ message: error.message, running, jobs: lh.jobs.length }).toEqual({
      message: 'Interrupted.',
      running: [],
      jobs: skip + 1,
    });
  });

  test('after the time limit', async () => {
    const { error, running } = await tryOut({ plan: { durationMs: forever }, timeoutMs: 300 });
    expect({ message: error.message, running }).toEqual({ message: expect.stringContaining('--timeout'), running: [] });
  });

  test('or else it is named, with the command that stops it', async () => {
    const { error, broken, running } = await tryOut({ plan: { cancelMs: forever }, waits: noRetry });
    expect(broken).toEqual(['cancel']);
    expect(error).toMatchObject({
      exitCode: 3,
      message: expect.stringMatching(`fabric jobs cancel .* ${running[0].id}$`),
    });
  });

  test("and a job that may be someone else's is left alone", async () => {
    const arrange = (fabric, lh) =>
      fabric.fault({
        on: 'startJob',
        run: () => lh.startJob({ invokeType: 'Manual', durationMs: forever }),
        after: true,
        drop: true,
      });
    const { error, lh } = await tryOut({ arrange });
    expect(error.message).toContain('fabric jobs list');
    expect(lh.calls.filter(({ operation }) => operation === 'cancelJob')).toEqual([]);
  });
});
