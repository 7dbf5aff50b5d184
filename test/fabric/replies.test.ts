import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { answering, errorOf, jobId, ref, token } from './servers.js';

describe('an error reply', () => {
  it.each([
    [429, 'RequestBlocked', 'throttled'],
    [430, 'TooManyRequestsForCapacity', 'throttled'],
    [400, 'TooManyRequestsForJobs', 'throttled'],
    [503, 'CapacityLimitExceeded', 'throttled'],
    [408, 'Slow', 'unavailable'],
    [502, 'BadGateway', 'unavailable'],
    [401, 'Unauthorized', 'unauthenticated'],
    [403, 'TokenExpired', 'unauthenticated'],
    [403, 'InsufficientPrivileges', 'refused'],
    [404, 'ItemNotFound', 'refused'],
    [409, 'ConflictingRequest', 'refused'],
  ])('%i %s is %s, flat or nested', async (status, code, kind) => {
    const flat = { status, body: { errorCode: code, message: 'Words.', requestId: 'r1' } };
    const nested = { status, headers: { RequestId: 'r1' }, body: { error: { code, message: 'Words.' } } };
    for (const answer of [flat, nested]) {
      const { fabric, requests } = await answering(answer);
      const error = await errorOf(fabric.jobs.refreshViews(ref));
      expect(error).toMatchObject({ kind, code, status, message: 'Words.', requestId: 'r1', sent: true });
      expect(requests).toHaveLength(kind === 'unauthenticated' ? 2 : 1);
    }
  });

  it('keeps the details, within a bound', async () => {
    const moreDetails = [{ message: 'The view is missing.' }, null, { message: 'x'.repeat(9000) }];
    const { fabric } = await answering({ status: 400, body: { errorCode: 'Bad', message: 'No.', moreDetails } });
    const { message } = await errorOf(fabric.workspaces.list());
    expect(message).toMatch(/^No\. The view is missing\. x+…$/);
    expect(message).toHaveLength(2000);
  });

  it('reduces an HTML page to a note', async () => {
    const { fabric } = await answering({ status: 502, body: '<html><body>Oops</body></html>' });
    const message = 'HTTP 502 Bad Gateway: an HTML page instead of JSON';
    expect(await errorOf(fabric.workspaces.list())).toMatchObject({ code: 'Http502', message });
  });

  it.each([
    { status: 400, body: { errorCode: 'Bad', message: `Bearer ${token}, eyJhbGciOiJSUzI1NiJ9.c2VjcmV0.c2ln` } },
    { status: 500, body: `Authorization: Bearer ${token}` },
    { status: 200, body: `Authorization: Bearer ${token}` },
  ])('never repeats a token: %o', async (answer) => {
    const { fabric } = await answering(answer);
    expect(inspect(await errorOf(fabric.workspaces.list()))).not.toMatch(/a-secret-token|c2VjcmV0/);
  });

  it('does not follow a redirect', async () => {
    const { fabric, requests } = await answering({ status: 307, headers: { location: '/v1/elsewhere' } });
    expect(await errorOf(fabric.workspaces.list())).toMatchObject({ kind: 'unavailable', status: 307 });
    expect(requests).toHaveLength(1);
  });
});

describe('a success that cannot be read', () => {
  it.each(['', '<html>Sign in</html>', '{"value": [', '{}', '{"value": 3}'])(
    'is not an empty list: %s',
    async (body) => {
      const { fabric } = await answering({ body });
      const unreadable = { kind: 'unavailable', code: 'UnreadableReply', sent: true };
      expect(await errorOf(fabric.jobs.list(ref))).toMatchObject(unreadable);
      expect(await errorOf(fabric.jobs.get(ref, jobId))).toMatchObject(unreadable);
    },
  );
});

describe('Retry-After', () => {
  // Years from our own clock, which must play no part.
  const date = 'Wed, 03 Sep 2025 18:53:14 GMT';
  const blocked = 'Request is blocked by the upstream service until: 9/3/2025 6:54:11 PM (UTC)';

  it.each([
    ['57', '', 57_000],
    ['0', blocked, 0],
    ['Wed, 03 Sep 2025 18:53:44 GMT', '', 30_000],
    ['Wed, 03 Sep 2025 18:00:00 GMT', '', 0],
    ['soon', blocked, 57_000],
    ['-5', '', undefined],
    ['1 2', '', undefined],
    ['', blocked, 57_000],
    ['99999999999999', '', 86_400_000],
  ])('"%s" with the message "%s" is %s', async (header, message, expected) => {
    const { fabric } = await answering({ status: 429, headers: { date, 'retry-after': header }, body: { message } });
    expect((await errorOf(fabric.workspaces.list())).retryAfterMs).toBe(expected);
  });

  it('holds back the other calls to that service, and only those', async () => {
    const throttled = { status: 429, headers: { 'retry-after': '30' } };
    const { fabric, requests } = await answering([throttled, { body: { value: [] } }]);
    await errorOf(fabric.workspaces.list());
    const error = await errorOf(fabric.jobs.refreshViews(ref));
    expect(error).toMatchObject({ kind: 'paced', sent: false });
    expect(error.retryAfterMs).toBeGreaterThan(20_000);
    expect(requests).toHaveLength(1);
    expect((await fabric.semanticModels.list(ref)).jobs).toEqual([]);
  });
});

describe('paging', () => {
  const page = (id: string, more: object = {}) => ({ body: { value: [{ id, displayName: id }], ...more } });

  it('builds each URL from our own base, and encodes the token once', async () => {
    const { fabric, requests } = await answering([
      page('a', { continuationToken: 'LDA%3D', continuationUri: 'http://127.0.0.1:1/elsewhere' }),
      page('a', { continuationToken: 'a+b&c=' }),
      page('b', { continuationUri: 'http://127.0.0.1:1/elsewhere?continuationToken=last' }),
      page('c', { continuationToken: null }),
    ]);
    expect((await fabric.items.list('w', 'Notebook')).map(({ id }) => id)).toEqual(['a', 'b', 'c']);
    const queries = ['', '&continuationToken=LDA%3D', '&continuationToken=a%2Bb%26c%3D', '&continuationToken=last'];
    expect(requests.map(({ url }) => url)).toEqual(queries.map((q) => `/v1/workspaces/w/items?type=Notebook${q}`));
  });

  it('stops when the tokens go in a circle', async () => {
    const { fabric, requests } = await answering(page('a', { continuationToken: 'again' }));
    expect(await errorOf(fabric.workspaces.list())).toMatchObject({ kind: 'unavailable', code: 'EndlessList' });
    expect(requests).toHaveLength(2);
  });

  it('lets later pages past the budget, but counts them', async () => {
    const { fabric } = await answering([page('a', { continuationToken: 't' }), page('b')], { requestsPerMinute: 2 });
    expect(await fabric.workspaces.list({ priority: 'background' })).toHaveLength(2);
    expect(await errorOf(fabric.workspaces.list())).toMatchObject({ kind: 'paced', sent: false });
  });
});
