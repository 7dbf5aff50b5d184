// On a mock dispatcher that refuses every real connection.
import { MockAgent } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FabricClient, type FabricClientOptions } from '../../fabric/index.js';
import { answering, errorOf, jobId, ref, token } from './servers.js';

const API = 'http://127.0.0.1:1';
const REGIONAL = 'https://westus2-onelake.dfs.fabric.microsoft.com';
const GLOBAL = 'https://onelake.dfs.fabric.microsoft.com';

/** A host answers with its status in `hosts`, is unreachable with 0, and hangs with `Infinity`. */
function mocked(hosts: Record<string, number>, options: FabricClientOptions = {}) {
  const agent = new MockAgent();
  agent.disableNetConnect();
  const workspace = { id: ref.workspaceId, displayName: 'Sales', oneLakeEndpoints: { dfsEndpoint: REGIONAL } };
  agent.get(API).intercept({ path: /./ }).reply(200, workspace);
  const called: string[] = [];
  const dispatcher = agent.compose((dispatch) => (request, handler) => {
    const origin = String(request.origin);
    if (origin === API) return dispatch(request, handler);
    called.push(origin);
    if (hosts[origin] === Number.POSITIVE_INFINITY) return true;
    const next = agent.get(origin).intercept({ path: /./, method: 'HEAD' });
    if (hosts[origin]) next.reply(hosts[origin], '', { headers: { etag: '"1"' } });
    else next.replyWithError(Object.assign(new Error('no such host'), { code: 'ENOTFOUND' }));
    return dispatch(request, handler);
  });
  const { oneLake } = new FabricClient({
    url: `${API}/v1`,
    powerBiUrl: API,
    credential: token,
    dispatcher,
    ...options,
  });
  return { called, head: (signal?: AbortSignal) => oneLake.head(ref, 'Tables/t', { signal }) };
}

describe("OneLake's global host", () => {
  test.each([0, 403])('takes the place of a regional one that gives %i', async (status) => {
    const { head, called } = mocked({ [REGIONAL]: status, [GLOBAL]: 200 });
    expect([await head(), await head()]).toMatchObject([{ etag: '1' }, { etag: '1' }]);
    expect(called).toEqual([REGIONAL, GLOBAL, GLOBAL]);
  });

  test('comes first once a caller has run out of time on the regional one', async () => {
    const { head, called } = mocked({ [REGIONAL]: Number.POSITIVE_INFINITY, [GLOBAL]: 200 });
    const caller = new AbortController();
    const failed = errorOf(head(caller.signal));
    await vi.waitUntil(() => called.length > 0, 10_000);
    caller.abort();
    expect(await failed).toMatchObject({ code: 'Aborted' });
    expect(await head()).toMatchObject({ etag: '1' });
    expect(called).toEqual([REGIONAL, GLOBAL]);
  });

  test('is not kept when both fail, and not tried once the regional one has answered', async () => {
    const hosts = { [REGIONAL]: 403, [GLOBAL]: 0 };
    const { head, called } = mocked(hosts);
    expect(await errorOf(head())).toMatchObject({ status: 403 });
    hosts[REGIONAL] = 404;
    expect(await head()).toBeUndefined();
    hosts[REGIONAL] = 0;
    expect(await errorOf(head())).toMatchObject({ code: 'ENOTFOUND' });
    expect(called).toEqual([REGIONAL, GLOBAL, REGIONAL, REGIONAL]);
  });

  test('never takes the place of a host that was set', async () => {
    const { head, called } = mocked({ [GLOBAL]: 200 }, { oneLakeUrl: REGIONAL });
    expect(await errorOf(head())).toMatchObject({ code: 'ENOTFOUND' });
    expect(called).toEqual([REGIONAL]);
  });
});

test.each([
  [503, 'ServerBusy'],
  [429, 'CapacityLimitExceeded'],
])('the Retry-After of a %i %s holds back every read in that workspace, and in no other', async (status, code) => {
  const busy = { status, headers: { 'retry-after': '30', 'x-ms-error-code': code } };
  const { fabric, requests } = await answering([busy, { status: 404 }]);
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  expect(await errorOf(fabric.oneLake.head(ref, 'Tables/a'))).toMatchObject({ retryAfterMs: 30_000, sent: true });
  vi.advanceTimersByTime(29_000);
  const held = await errorOf(fabric.oneLake.list(ref, 'Tables/b', { followUp: true }));
  expect(held).toMatchObject({ code, retryAfterMs: 1000, sent: false });
  expect(requests).toHaveLength(1);
  expect(await fabric.oneLake.head({ ...ref, workspaceId: jobId }, 'Tables/a')).toBeUndefined();
  vi.advanceTimersByTime(1000);
  expect(await fabric.oneLake.head(ref, 'Tables/a')).toBeUndefined();
});
