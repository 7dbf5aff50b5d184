import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findChain } from '../../chain/chain-folder.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { scratch, write } from '../support/scratch.js';

const chain = (name, rest = {}) => ({ name, workspace: 'W', steps: { a: { lakehouse: 'x' } }, ...rest });
const find = async (folder, name, options = {}) => (await findChain(folder, name, options)).document;

test('a chain is found by the name inside its file, in any letter case, and is read afresh', async () => {
  const folder = scratch({ 'a.YML': chain('Nightly'), 'b.json': chain('sales-${env}', { vars: { env: 'dev' } }) });
  expect(await find(folder, 'nightly')).toEqual(chain('Nightly'));
  expect(await find(folder, 'sales-prod', { vars: { env: 'prod' } })).toMatchObject({ name: 'sales-${env}' });
  write(folder, { 'a.YML': chain('Nightly', { concurrency: 1 }) });
  expect(await find(folder, 'nightly')).toMatchObject({ concurrency: 1 });
});

test('an unknown name lists the known ones, and is never a path', async () => {
  const root = scratch({
    'outside.yaml': chain('outside'),
    'chains/a.yaml': chain('one'),
    'chains/b.yaml': chain('two'),
    'chains/.hidden.yaml': chain('hidden'),
    'chains/old.yaml/c.yaml': chain('old'),
  });
  for (const name of ['../outside', '../outside.yaml', join(root, 'outside.yaml'), 'a.yaml', 'old', 'constructor']) {
    await expect(find(join(root, 'chains'), name)).rejects.toThrow(/no chain called .* There are: one, two\.$/);
  }
});

test('a broken file hurts no other, and shows its fault to whoever may have meant it', async () => {
  const folder = scratch({ 'good.yaml': chain('sales'), 'sales.yaml': 'name: [', 'hr.yaml': '\tname: people' });
  expect(await find(folder, 'sales')).toEqual(chain('sales'));
  await expect(find(folder, 'hr')).rejects.toThrow('hr.yaml:1:');
  await expect(find(folder, 'people')).rejects.toThrow(/No name could be read from .*hr\.yaml/);
});

test('two files with one name are both named', async () => {
  const folder = scratch({ 'a.yaml': chain('sales'), 'a copy.yaml': chain('sales') });
  await expect(find(folder, 'sales')).rejects.toThrow(/Both .*a copy\.yaml and .*a\.yaml/);
});

test.each([
  ['missing.yaml', 'There is no such file'],
  ['.', 'This is a folder'],
  ['wide.yaml', 'Save it again with the encoding UTF-8'],
  ['large.yaml', 'over the limit of 1 MiB'],
])('the file %s is refused', async (file, message) => {
  const folder = scratch({ 'wide.yaml': Buffer.from('\ufeffname: c', 'utf16le'), 'large.yaml': 'é'.repeat(600_000) });
  await expect(loadChainFile(join(folder, file))).rejects.toThrow(message);
});
