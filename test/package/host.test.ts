import { randomUUID } from 'node:crypto';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { installed, openHost, sales } from './host.js';

const { reportOf } = installed('mlvchain');
const { ChainClient, RunConflictError } = installed('mlvchain/client');
const { fabricChainMessages } = installed('mlvchain/workflows');
const isReport = addFormats(new Ajv({ allowUnionTypes: true })).compile(installed('mlvchain/schemas/report.json'));

const FAILS = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const FOREVER = { durationMs: Number.POSITIVE_INFINITY };
const MISSING = { type: 'ActivitiesMissing', message: expect.stringContaining('mlvchainPlugin') };
const POLL = { timeout: 60_000, interval: 200 };

const hosts = {};
let withoutAnyActivities;

const failureOn = (host, suffix: string) =>
  host.execute('fabricRefreshChain', ['sales'], `${host.queue}-${suffix}`).catch((error) => error.cause);

beforeAll(async () => {
  hosts.esm = await openHost({ type: 'module', prebuilt: false });
  // It takes two minutes, so it runs while the other tests do.
  withoutAnyActivities = failureOn(hosts.esm, 'bare');
  hosts.cjs = await openHost({ type: 'commonjs', prebuilt: true });
});
afterAll(() => Promise.all(Object.values(hosts).map((host) => host.close())));

describe.each([
  ['an ESM host', 'esm'],
  ['a CommonJS host with a pre-built bundle', 'cjs'],
])('%s', (_, kind) => {
  test.each([
    ['the same task queue', ''],
    ['a task queue without our activities', '-forgot'],
  ])('gets the report of a child, from a failure too, on %s', async (_, suffix) => {
    const { execute, fabric, queue } = hosts[kind];
    const good = await execute('parent', ['sales', queue], queue + suffix);
    expect(good).toMatchObject({ threw: false, report: { status: 'succeeded' } });
    expect(good.report.steps.b.jobId).toBe(fabric.item('b').jobs.at(-1).id);

    fabric.item('a').script(FAILS);
    const bad = await execute('parent', [sales, queue], queue + suffix);
    const steps = { a: { error: { code: 'MLV_SELECTED_NOT_FOUND' } }, b: { status: 'blocked' } };
    expect(bad).toMatchObject({ threw: true, report: { status: 'failed', steps } });
    expect([good.report, bad.report, { ...bad.report, status: 'done' }].map((report) => isReport(report))).toEqual([
      true,
      true,
      false,
    ]);
  });

  test('has its own credential, dispatcher, interceptor and logger used, through the factory too', async () => {
    const { execute, fabric, queue, printed } = hosts[kind];
    await execute('fabricRefreshChain', ['sales'], `${queue}-factory`);
    expect(new Set(fabric.calls.map(({ token }) => token))).toEqual(new Set(['token-of-the-host']));
    await expect.poll(() => printed().filter((line) => line === 'dispatched').length, POLL).toBe(fabric.calls.length);
    expect(printed()).toEqual(expect.arrayContaining(['intercepted mlvchainReadInput', 'logged workflow']));
  });

  test('is told at once that it has other activities but not ours', async () => {
    const began = Date.now();
    expect(await failureOn(hosts[kind], 'forgot')).toMatchObject(MISSING);
    expect(Date.now() - began).toBeLessThan(50_000);
  });
});

test('a parent controls its child with the typed messages', async () => {
  const { begin, client, fabric } = hosts.esm;
  fabric.item('a').script(FOREVER);
  const chain = { ...sales, onFailure: 'hold', steps: { ...sales.steps, c: { lakehouse: 'c', dependsOn: 'b' } } };
  const childId = randomUUID();
  const parent = await begin('steeringParent', [chain, childId]);
  const status = () => client.workflow.getHandle(childId).query(fabricChainMessages.status);

  await expect.poll(status, POLL).toMatchObject({ status: 'paused', steps: { c: { status: 'pending' } } });
  await parent.signal('order', 'skipStep', 'c');
  await parent.signal('go');
  await expect.poll(status, POLL).toMatchObject({ steps: { a: { jobId: expect.any(String) } } });
  await parent.signal('order', 'cancelStep', 'a');
  await expect.poll(status, POLL).toMatchObject({ status: 'holding', steps: { a: { status: 'cancelled' } } });
  await parent.signal('order', 'retryStep', 'a');
  const steps = { a: { status: 'succeeded' }, b: { status: 'succeeded' }, c: { status: 'skipped' } };
  expect(await parent.result()).toMatchObject({ status: 'succeeded', steps });
});

describe('under a payload codec', () => {
  test('rerunFrom reads the earlier report, and no payload is stored in the clear', async () => {
    const { begin, client, fabric } = hosts.esm;
    fabric.item('b').script(FAILS);
    const first = await begin('fabricRefreshChain', [sales]);
    expect(reportOf(await first.result().catch((error) => error)).status).toBe('failed');
    const second = await begin('fabricRefreshChain', [{ chain: sales, rerunFrom: first.workflowId }]);
    expect((await second.result()).steps).toMatchObject({
      a: { carriedFrom: { workflowId: first.workflowId } },
      b: { status: 'succeeded' },
    });

    for (const workflowId of [first.workflowId, `${first.workflowId}/b`, second.workflowId]) {
      const request = { namespace: 'default', execution: { workflowId } };
      const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
      // The SDK writes a patch's id itself, past the codec.
      const events = history.events.filter(
        (event) =>
          event.markerRecordedEventAttributes?.markerName !== 'core_patch' &&
          !event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes.indexedFields.TemporalChangeVersion,
      );
      const encodings = [...JSON.stringify(events).matchAll(/"encoding":"([^"]+)"/g)].map(([, name]) => atob(name));
      expect(new Set(encodings)).toEqual(new Set(['binary/encrypted']));
    }
  });

  test('ChainClient attaches to a run with the same input, and refuses another', async () => {
    const chains = new ChainClient(hosts.esm.client, { taskQueue: hosts.esm.queue });
    const options = { id: randomUUID() };
    expect((await chains.start('sales', options)).attached).toBe(false);
    const { run, attached } = await chains.start('sales', options);
    expect(attached).toBe(true);
    await expect(chains.start({ chain: 'sales', full: true }, options)).rejects.toThrow(RunConflictError);
    expect((await run.result()).status).toBe('succeeded');
  });
});

test('a host with no activities at all gets a failure, not a hang', async () => {
  expect(await withoutAnyActivities).toMatchObject(MISSING);
});
