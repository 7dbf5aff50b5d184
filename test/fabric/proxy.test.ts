import { once } from 'node:events';
import { createServer } from 'node:http';
import { ProxyAgent } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { FabricClient } from '../../fabric/index.js';

test.each([
  ['asks for a password', 'HTTP/1.1 407 Proxy Authentication Required\r\n\r\n'],
  ['cannot reach Fabric', 'HTTP/1.1 502 Bad Gateway\r\n\r\n'],
  ['hangs up', ''],
])('a start is known not to have left when the proxy %s', async (_, reply) => {
  const proxy = createServer().on('connect', (_request, socket) => socket.end(reply));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const dispatcher = new ProxyAgent(`http://127.0.0.1:${proxy.address().port}`);
  onTestFinished(() => dispatcher.destroy().then(() => void proxy.close()));
  const { jobs } = new FabricClient({ url: 'https://127.0.0.1:1/v1', credential: 'token', dispatcher });
  await expect(jobs.refreshViews({ workspaceId: 'w', itemId: 'i' })).rejects.toMatchObject({
    kind: 'unavailable',
    sent: false,
  });
});
