import { describe, it, type TestContext } from 'vitest';
import { type EmulatorOptions, startEmulator } from '../../emulator/index.js';
import { FabricClient } from '../../fabric/index.js';
import { runCli } from '../support/cli.js';

async function tenant({ onTestFinished }: TestContext, options: EmulatorOptions = {}) {
  const emulator = await startEmulator({
    jobMs: Number.POSITIVE_INFINITY,
    workspaces: {
      Sales: { lakehouses: [{ name: 'gold', definitions: ['Daily'] }, 'silver'], environments: ['spark'] },
    },
    ...options,
  });
  onTestFinished(() => emulator.close());
  const gold = emulator.item('gold');
  const run = (line: string, env = {}) => runCli(['fabric', ...line.split(' ')], { env: { ...emulator.env, ...env } });
  const callsTo = (operation: string) => emulator.calls.filter((call) => call.operation === operation);
  const addSchedule = () =>
    new FabricClient({ url: emulator.url, credential: emulator.token }).schedules.create(
      { workspaceId: gold.workspaceId, itemId: gold.id },
      {
        enabled: true,
        configuration: {
          type: 'Weekly',
          weekdays: ['Monday'],
          times: ['06:00'],
          startDateTime: '2099-01-01T00:00:00',
          endDateTime: '2099-06-01T00:00:00',
          localTimeZoneId: 'UTC',
        },
        executionData: { mlvExecutionDefinitionId: gold.definitions[0]?.id },
      },
    );
  return { emulator, gold, run, callsTo, addSchedule };
}

describe.concurrent('mlvchain fabric', () => {
  it('starts, lists, cancels and shows a job, by names, ids or URL', async (context) => {
    const { expect } = context;
    const { gold, run } = await tenant(context, { pageSize: 1 });
    gold.addHistory([90_000]);
    const started = await run('jobs run GOLD -w sales --definition daily');
    const job = gold.jobs[1];
    expect(started).toMatchObject({ code: 0, stdout: `${job.id}\n` });
    expect(job.definitionId).toBe(gold.definitions[0].id);

    const listed = await run(`jobs list ${gold.id} -w ${gold.workspaceId}`);
    expect(listed.stdout).toMatch(/^ID +TYPE.*\n.*Manual +InProgress.*\n.*Scheduled +Completed.* 90 s/);
    const url = `https://app.fabric.microsoft.com/groups/${gold.workspaceId}/lakehouses/${gold.id}?experience=fabric`;
    expect(await run(`jobs cancel ${url} ${job.id}`)).toMatchObject({ code: 0 });
    expect(JSON.parse((await run(`jobs get ${url} ${job.id} --json`)).stdout)).toMatchObject({ status: 'Cancelled' });
  });

  it('creates a definition, and merges an update into it', async (context) => {
    const { expect } = context;
    const { emulator, run } = await tenant(context);
    await run('definitions create gold Top -w Sales --views dbo.a,dbo.b --environment spark --upstream silver');
    expect((await run('definitions update gold top -w Sales --refresh-mode full')).stderr).toContain('merges');
    expect(JSON.parse((await run('definitions get gold Top -w Sales --json')).stdout)).toMatchObject({
      currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['dbo.a', 'dbo.b'] },
      extendedLineageExecutionContext: { selectedLakehouses: [{ itemId: emulator.item('silver').id }] },
      settings: { refreshMode: 'Full', environment: { itemId: emulator.item('spark').id } },
    });
    expect((await run('definitions list gold -w Sales')).stdout).toMatch(/Top +Full +dbo\.a, dbo\.b/);
  });

  it('names the schedules that go with a definition, and deletes only with --yes', async (context) => {
    const { expect } = context;
    const { gold, run, addSchedule } = await tenant(context);
    const { id } = await addSchedule();
    const asked = await run('definitions delete gold Daily -w Sales');
    expect(asked).toMatchObject({ code: 2, stderr: expect.stringMatching(`too: ${id}, Monday at 06:00[^]*--yes`) });
    expect(gold.definitions).toHaveLength(1);
    const { stdout } = await run('definitions delete gold Daily -w Sales --yes --json');
    expect(JSON.parse(stdout)).toMatchObject({ deletedSchedules: [id] });
    expect(gold.definitions).toEqual([]);
  });

  it('keeps what an update of a schedule leaves out, and deletes it', async (context) => {
    const { expect } = context;
    const { gold, run, addSchedule } = await tenant(context);
    const { id, configuration, executionData } = await addSchedule();
    expect((await run('schedules update gold Daily -w Sales --at 7:30')).stderr).toContain('replaces');
    expect(gold.schedules).toMatchObject([{ configuration: { ...configuration, times: ['07:30'] }, executionData }]);
    expect((await run('schedules list gold -w Sales')).stdout).toMatch(/yes +Monday at 07:30 \(UTC\).*Daily/);
    expect((await run(`schedules get gold ${id} -w Sales`)).stdout).toMatch(/Refreshes +Daily/);
    expect(await run(`schedules delete gold ${id} -w Sales -y`)).toMatchObject({ code: 0 });
    expect(gold.schedules).toEqual([]);
  });

  it('asks before a start in the past fires a refresh', async (context) => {
    const { expect } = context;
    const { gold, run } = await tenant(context);
    const create = 'schedules create gold -w Sales --every 1h --start 2020-01-01 --end 2099-01-01';
    expect(await run(create)).toMatchObject({ code: 2, stderr: expect.stringContaining('will refresh at once') });
    expect(gold.jobs).toEqual([]);
    expect(await run(`${create} --yes`)).toMatchObject({ code: 0 });
    expect(gold.jobs).toHaveLength(1);
  });

  it.for([
    ['startJob', 'jobs run gold', 'jobs'],
    ['createDefinition', 'definitions create gold Top', 'definitions'],
    ['createSchedule', 'schedules create gold --monthly first-mon --at 06:00', 'schedules'],
  ] as const)('finds what %s made when its reply is lost', async ([on, line, made], context) => {
    const { emulator, gold, run, callsTo } = await tenant(context);
    emulator.fault({ on, after: true, drop: true });
    const { code, stdout } = await run(`${line} -w Sales --json`);
    context.expect([code, JSON.parse(stdout).id, callsTo(on).length]).toEqual([0, gold[made].at(-1)?.id, 1]);
  });

  it('does not repeat a create whose outcome stays unknown', async (context) => {
    const { emulator, run, callsTo } = await tenant(context);
    emulator.fault({ on: 'startJob', reply: { status: 502 } });
    const { code, stderr } = await run('jobs run gold -w Sales');
    context.expect([code, callsTo('startJob').length]).toEqual([3, 1]);
    context.expect(stderr).toContain('fabric jobs list');
  });

  it('waits out throttling, and says so', async (context) => {
    const { expect } = context;
    const { emulator, run, callsTo } = await tenant(context);
    emulator.fault({ on: 'listJobs', reply: { status: 429, headers: { 'retry-after': 1 } } });
    const result = await run('jobs list gold -w Sales --json');
    expect(result).toMatchObject({ code: 0, stdout: '[]\n', stderr: expect.stringMatching(/throttling.*1 s/) });
    const [first, second] = callsTo('listJobs');
    expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
  });

  const denied = { errorCode: 'InsufficientPrivileges', message: 'No \u001b[2Jrole.', requestId: 'r-1' };
  it.for([
    { code: 1, reply: { status: 403, body: denied }, says: /InsufficientPrivileges: No \ufffd.*r-1.*\n.*Contributor/ },
    { code: 3, reply: { status: 429, headers: { 'retry-after': 3600 } }, says: /Try again in 1 h/ },
    { code: 3, env: { FABRIC_API_URL: 'http://127.0.0.1:1/v1' }, says: /Could not connect.*\n.*FABRIC_API_URL/ },
    { code: 2, line: 'jobs list glod -w Sales', says: /Did you mean "gold"/ },
    { code: 2, line: 'jobs list gold', says: /--workspace/ },
    { code: 2, line: 'definitions create gold daily -w Sales', says: /already a definition "Daily"/ },
  ])('exits $code saying $says', async ({ code, reply, env, says, line = 'jobs list gold -w Sales' }, context) => {
    const { emulator, run } = await tenant(context);
    if (reply) emulator.fault({ on: 'listJobs', reply });
    context.expect(await run(line, env)).toEqual({ code, stdout: '', stderr: context.expect.stringMatching(says) });
  });
});
