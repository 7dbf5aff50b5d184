import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { SearchAttribute } from '../../engine/wire-names.js';
import { NO_PROXY } from '../../worker/embedded/local-connection.js';
import { localFolder } from '../support/local-folder.js';
import { binary, serverIn } from '../support/own-server.js';

const KEYWORD = 2;
const configured = { days: 30, attributes: { [SearchAttribute.chain]: KEYWORD, [SearchAttribute.status]: KEYWORD } };

const temporal = (address, line) => promisify(execFile)(binary, [...line.split(' '), '--address', address]);

async function namespaceAt(address) {
  const connection = await Connection.connect({ address, channelArgs: NO_PROXY });
  const request = { namespace: 'default' };
  const { config } = await connection.workflowService.describeNamespace(request);
  const { customAttributes } = await connection.operatorService.listSearchAttributes(request);
  await connection.close();
  return { days: Number(config.workflowExecutionRetentionTtl.seconds) / 86_400, attributes: customAttributes };
}

async function embeddedNamespace({ start, server }) {
  await start('worker --local').says('Worker started');
  return namespaceAt(`127.0.0.1:${server().port}`);
}

test('a new folder has the search attributes, and keeps runs for 30 days', async () => {
  expect(await embeddedNamespace(await localFolder())).toEqual(configured);
});

test.for([
  [1, 30],
  [90, 90],
])('a folder that kept runs for %i days gets the attributes, and %i days', async ([before, days]) => {
  const here = await localFolder();
  const server = await serverIn(here.state(''));
  await temporal(server.address, `operator namespace update --namespace default --retention ${before * 24}h`);
  await server.stop();
  expect(await embeddedNamespace(here)).toEqual({ ...configured, days });
});

test("the compose file's commands set up a database that exists, and can be repeated", async () => {
  const { services } = parse(readFileSync(new URL('../../docker-compose.yml', import.meta.url), 'utf8'));
  const { address } = await serverIn((await localFolder()).state(''));
  expect(await namespaceAt(address)).toEqual({ days: 1, attributes: {} });
  for (const name of ['retention', 'search-attributes', 'retention', 'search-attributes']) {
    await temporal(address, services[name].command);
  }
  expect(await namespaceAt(address)).toEqual(configured);
});
