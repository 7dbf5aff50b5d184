import { expect, onTestFinished, test } from 'vitest';
import { openStatusServer } from '../../worker/status-server.js';

test('a port that is taken is passed over if there is another, and otherwise names the setting', async () => {
  const first = await openStatusServer('127.0.0.1', [0]);
  onTestFinished(() => void first.close());
  const taken = Number(new URL(first.url).port);
  const second = await openStatusServer('127.0.0.1', [taken, 0]);
  onTestFinished(() => void second.close());
  expect((await fetch(second.url)).status).toBe(503);
  await expect(openStatusServer('127.0.0.1', [taken])).rejects.toThrow('MLVCHAIN_STATUS_PORT');
});
