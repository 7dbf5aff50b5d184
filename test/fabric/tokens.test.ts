import { inspect } from 'node:util';
import { afterEach, expect, it, vi } from 'vitest';
import { answering, emulated, errorOf, ref } from './servers.js';

const empty = { body: { value: [] } };
const MINUTE = 60_000;

function hourlyCredential() {
  let issued = 0;
  return { getToken: vi.fn(async () => ({ token: `t${++issued}`, expiresOnTimestamp: Date.now() + 60 * MINUTE })) };
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

it('takes a token for each service through the real DefaultAzureCredential', async () => {
  const { fabric, emulator, refOf } = await emulated({}, { credential: undefined });
  for (const [name, value] of Object.entries(emulator.identityEnv)) vi.stubEnv(name, value);
  await fabric.workspaces.list();
  await fabric.jobs.list(refOf('gold'));
  await fabric.semanticModels.list(refOf('model'));
  expect(emulator.calls.filter(({ operation }) => operation === 'token').map(({ query }) => query.resource)).toEqual([
    'https://api.fabric.microsoft.com',
    'https://analysis.windows.net/powerbi/api',
  ]);
});

it.each([401, 403] as const)('renews once for all the calls that meet an expired token as %i', async (status) => {
  const credential = hourlyCredential();
  const { fabric, emulator, refOf } = await emulated({}, { credential });
  await Promise.all([fabric.workspaces.list(), fabric.workspaces.list()]);
  emulator.expireTokens(status);
  await Promise.all(['gold', 'silver', 'bronze'].map((name) => fabric.jobs.refreshViews(refOf(name))));
  expect(credential.getToken).toHaveBeenCalledTimes(2);
  expect(emulator.jobs).toHaveLength(3);
});

it('renews early, and keeps the old token for as long as renewal fails and it is good', async () => {
  const credential = hourlyCredential();
  const { fabric } = await answering(empty, { credential });
  const start = Date.now();
  const tokenAt = (minutes: number) => {
    vi.setSystemTime(start + minutes * MINUTE);
    return fabric.token('scope');
  };
  expect([await tokenAt(0), await tokenAt(54)]).toEqual(['t1', 't1']);
  expect(credential.getToken).toHaveBeenCalledTimes(1);
  await tokenAt(56);
  await expect.poll(() => fabric.token('scope')).toBe('t2');

  credential.getToken.mockRejectedValue(new Error('Entra is down'));
  expect(await tokenAt(112)).toBe('t2');
  expect(await errorOf(tokenAt(117))).toMatchObject({ kind: 'credential' });
});

it('recovers from a credential that once never answered', async () => {
  const credential = hourlyCredential();
  credential.getToken.mockReturnValueOnce(new Promise(() => {}));
  const { fabric } = await answering(empty, { credential, requestTimeoutMs: 50 });
  expect(await errorOf(fabric.token('scope'))).toMatchObject({ kind: 'credential', code: 'CredentialTimeout' });
  await expect.poll(() => fabric.token('scope')).toBe('t1');
});

it("says in one sentence that there is no token, without the credential's secrets", async () => {
  const getToken = () => Promise.reject(new Error('AADSTS7000215: Invalid secret hunter2.\nTrace ID: 1'));
  const { fabric, requests } = await answering(empty, { credential: { getToken } });
  const error = await errorOf(fabric.jobs.refreshViews(ref));
  expect(error).toMatchObject({ kind: 'credential', sent: false });
  expect(error.message).toMatch(/^[^.\n]*AADSTS7000215[^.\n]*\.$/);
  expect(inspect(error)).not.toContain('hunter2');
  expect(requests).toEqual([]);
});

it('takes a ready token as people paste it, and refuses one that is broken', async () => {
  const pasted = await answering(empty, { credential: 'Bearer abc\n' });
  await pasted.fabric.workspaces.list();
  expect(pasted.requests[0]?.headers.authorization).toBe('Bearer abc');
  const broken = await answering(empty, { credential: 'abc\ndef' });
  expect(await errorOf(broken.fabric.workspaces.list())).toMatchObject({ kind: 'credential', code: 'MalformedToken' });
});
