import { expect, test } from 'vitest';
import { emulate, forever } from './support.js';

const unavailable = { status: 503 };

test('a fault takes only its operations, its item and its turn', async () => {
  const { fabric, call, pathOf, start } = await emulate();
  const fault = fabric.fault({ on: ['startJob', 'getJob'], item: 'gold', skip: 1, times: 2, reply: unavailable });
  await start('silver');
  await call('GET', `${pathOf('gold')}/jobs/instances`);
  for (let i = 0; i < 4; i++) await start();
  expect(fabric.calls.map(({ status }) => status)).toEqual([202, 200, 202, 503, 503, 202]);
  expect(fabric.item('gold').calls.filter((each) => each.fault === 'reply')).toHaveLength(fault.hits);
  expect(fabric.item('gold').jobs).toHaveLength(2);
});

test('chance lets calls by to the next fault, and remove() ends one that has no limit', async () => {
  const { fabric, call } = await emulate();
  const draws = [false, true, true, true];
  const first = fabric.fault({ on: 'listWorkspaces', times: forever, chance: () => draws.shift(), reply: unavailable });
  fabric.fault({ on: 'listWorkspaces', reply: { status: 430 } });
  for (let i = 0; i < 3; i++) await call('GET', '/workspaces');
  first.remove();
  await call('GET', '/workspaces');
  expect(fabric.calls.map(({ status }) => status)).toEqual([430, 503, 503, 200]);
});

test('a reply can be an HTML page', async () => {
  const { fabric, start } = await emulate();
  fabric.fault({ on: 'startJob', after: true, reply: { status: 502, body: '<h1>Bad gateway</h1>' } });
  const { headers, body } = await start();
  expect([body, headers['content-type'], headers.location]).toEqual([
    '<h1>Bad gateway</h1>',
    'text/html; charset=utf-8',
    undefined,
  ]);
  expect(fabric.calls).toMatchObject([{ status: 502, jobId: fabric.jobs[0].id }]);
});

test.each([
  [7, 7],
  ['0', 0],
  ['soon', undefined],
  ['-1', undefined],
  ['Wed, 21 Oct 2015 07:28:00 GMT', 0],
])('Retry-After %s is recorded as %s seconds', async (value, seconds) => {
  const { fabric, start } = await emulate();
  fabric.fault({ on: 'startJob', reply: { status: 429, headers: { 'Retry-After': value } } });
  expect((await start()).headers['retry-after']).toBe(String(value));
  expect(fabric.calls[0].retryAfterSeconds).toBe(seconds);
});

test.each([false, true])('a dropped start with after: %s is recorded as unanswered', async (after) => {
  const { fabric, start } = await emulate();
  fabric.fault({ on: 'startJob', drop: true, after });
  await expect(start()).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } });
  const [{ status, repliedAt, retryAfterSeconds, jobId }] = fabric.calls;
  expect([status, repliedAt, retryAfterSeconds]).toEqual([undefined, undefined, undefined]);
  expect(fabric.jobs.map(({ id }) => id)).toEqual(after ? [jobId] : []);
});

test.each([
  ['headers', undefined],
  ['body', 202],
] as const)('a reply that hangs in its %s ends only when the emulator closes', async (hang, status) => {
  const { fabric, start } = await emulate();
  fabric.fault({ on: 'startJob', hang, after: true });
  const ended = expect(start()).rejects.toThrow();
  await fabric.waitFor(() => fabric.jobs.length === 1);
  await fabric.close();
  await ended;
  expect([fabric.calls[0].status, fabric.calls[0].repliedAt]).toEqual([status, undefined]);
});

test.each([false, true])('a call held with after: %s goes on when released', async (after) => {
  const { fabric, start } = await emulate();
  let release;
  fabric.fault({ on: 'startJob', after, until: new Promise((resolve) => (release = resolve)) });
  const reply = start();
  await fabric.waitFor(() => fabric.calls.length === 1);
  expect([fabric.jobs.length, fabric.calls[0].status]).toEqual([Number(after), undefined]);
  release();
  expect([(await reply).status, fabric.jobs.length]).toEqual([202, 1]);
});

test('a held start still makes its job after the caller has given up', async () => {
  const { fabric, call, pathOf } = await emulate();
  let release;
  fabric.fault({ on: 'startJob', until: new Promise((resolve) => (release = resolve)) });
  const caller = new AbortController();
  const reply = call('POST', `${pathOf('copy')}/jobs/Pipeline/instances`, {}, { signal: caller.signal });
  await fabric.waitFor(() => fabric.calls.length === 1);
  caller.abort();
  await expect(reply).rejects.toThrow();
  release();
  await fabric.waitFor(() => fabric.jobs.length === 1);
});

test('a hook lets a stranger in just ahead of the start', async () => {
  const { fabric, start } = await emulate({ jobMs: forever });
  fabric.fault({ on: 'startJob', run: () => fabric.item('gold').startJob() });
  await start();
  expect(fabric.jobs).toMatchObject([
    { byApi: false, invokeType: 'Scheduled', status: 'InProgress' },
    { byApi: true, status: 'Deduped' },
  ]);
});

test('a hook that throws shows in the reply', async () => {
  const { fabric, start } = await emulate();
  fabric.fault({ on: 'startJob', run: () => fabric.item('bronze') });
  expect(await start()).toMatchObject({ status: 500, body: { message: expect.stringContaining('no item "bronze"') } });
});

test.each([
  [{ on: 'startjob', drop: true }, /expected one of/],
  [{ on: 'startJob' }, /something to do/],
  [{ on: 'startJob', drop: true, item: 'glod' }, /no item "glod"/],
  [{ on: 'startJob', drop: true, time: 2 }, /"time"/],
  [{ on: 'startJob', until: 5 }, /promise/],
  [{ on: 'startJob', reply: { status: 429, headers: { 'Retry After': 1 } } }, /Header name/],
])('the fault %o is refused when it is added', async (fault, message) => {
  const { fabric } = await emulate();
  expect(() => fabric.fault(fault)).toThrow(message);
});
