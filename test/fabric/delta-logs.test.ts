// On logs that delta-rs 1.5.0 wrote: see test/fixtures/delta/write.py.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readCommit } from '../../fabric/delta/commit.js';
import { DeltaLog } from '../../fabric/delta/log.js';
import { readVersion } from '../../fabric/delta/versions.js';
import { oneLakeBase } from '../../fabric/onelake-hosts.js';
import { answering, errorOf, ref } from './servers.js';

function fixture(name: string): Record<string, string> {
  const folder = new URL(`../fixtures/delta/${name}/`, import.meta.url);
  return Object.fromEntries(readdirSync(folder).map((file) => [file, readFileSync(new URL(file, folder), 'utf8')]));
}

/** Serves whatever `files` holds at the time. A commit's time is its version, in seconds. */
async function served(files: Record<string, string>) {
  const { fabric } = await answering((response, request) => {
    const url = new URL(request.url, 'http://127.0.0.1');
    const inLog = (url.searchParams.get('directory') ?? url.pathname).replace(/.*_delta_log\/?/, '');
    if (url.search) {
      const names = Object.keys(files).filter((name) => name.startsWith(inLog));
      const paths = names.reverse().map((name) => ({ name: `log/${inLog ? name : name.split('/')[0]}` }));
      return void response.end(JSON.stringify({ paths }));
    }
    if (!(inLog in files)) return void response.writeHead(404).end();
    const modified = new Date(Number.parseInt(inLog, 10) * 1000).toUTCString();
    response.writeHead(200, { etag: `"${inLog}"`, 'last-modified': modified }).end(files[inLog]);
  });
  return (since?, needDataTime = false) =>
    readVersion(new DeltaLog(fabric.oneLake, ref, 'Tables/t', {}), since, { needDataTime });
}

describe('a real Delta log', () => {
  test('is judged commit by commit', async () => {
    const files = {};
    const read = await served(files);
    const seen = [];
    let cursor;
    for (const [name, text] of Object.entries(fixture('history'))) {
      files[name] = text;
      const reading = await read(cursor, true);
      cursor = reading.cursor;
      expect((await read(undefined, true)).cursor).toEqual(cursor);
      seen.push(
        `${/"operation":"(.*?)"/.exec(text)[1]}: ${reading.changed ? 'changed' : 'same'}, data of ${cursor.dataAt / 1000}`,
      );
    }
    expect(seen).toEqual([
      'WRITE: changed, data of 0',
      'WRITE: changed, data of 1',
      'OPTIMIZE: same, data of 1',
      'MERGE: changed, data of 3',
      'DELETE: changed, data of 1',
      'RESTORE: changed, data of 3',
      'WRITE: changed, data of 6',
      'VACUUM START: same, data of 6',
      'VACUUM END: same, data of 6',
      'WRITE: same, data of 6',
      'ADD COLUMN: changed, data of 6',
      'SET TBLPROPERTIES: changed, data of 6',
      'UPDATE: changed, data of 12',
    ]);
  });

  test('reads the same in any order of lines and any size of chunk', async () => {
    for (const text of Object.values(fixture('history'))) {
      const bytes = Buffer.from(text.split('\n').reverse().join('\r\n'));
      const inPieces = async function* () {
        for (let from = 0; from < bytes.length; from += 7) yield bytes.subarray(from, from + 7);
      };
      const whole = async function* () {
        yield Buffer.from(text);
      };
      expect(await readCommit(inPieces())).toEqual(await readCommit(whole()));
    }
  });

  test('that was cleaned has changed, though the next commit is missing', async () => {
    const read = await served({ ...fixture('cleaned'), '00000000000000000009.json.tmp': '', '_staged_commits/': '' });
    const since = { path: 'Tables/t', version: 1, etag: '00000000000000000001.json' };
    expect(await read(since)).toMatchObject({ changed: true, cursor: { version: 3 } });
  });

  test.each([
    ['00000000000000000004.checkpoint.parquet', 'NoCommit'],
    ['_staged_commits/00000000000000000004.3a0d65cd.json', 'CatalogManaged'],
  ])('with %s is unknown', async (name, code) => {
    const read = await served({ ...fixture('cleaned'), [name]: '' });
    expect(await errorOf(read())).toMatchObject({ code });
  });
});

describe('the commit whose data has landed', () => {
  const add = (path: string, more = {}) => ({ add: { path, dataChange: true, ...more } });
  const remove = (path: string, dataChange = true) => ({ remove: { path, dataChange } });
  const label = (operation: string, operationMetrics = {}) => ({ commitInfo: { operation, operationMetrics } });
  const rows = (numRecords: number, cardinality?: number) => ({
    stats: JSON.stringify({ numRecords }),
    deletionVector: cardinality && { cardinality },
  });
  const merge = (inserted: string) => label('MERGE', { numTargetRowsInserted: inserted, numTargetRowsUpdated: '0' });
  const all = [remove('old'), remove('new')];
  const compact = [remove('old', false), remove('new', false), add('both', { dataChange: false })];

  // Commit 0 wrote the file "old", and commit 1 the file "new".
  test.each<[string, object[][], number | undefined]>([
    ['removing every file', [all], undefined],
    ['a truncate, and a load', [[label('TRUNCATE'), ...all], [add('next')]], 3],
    ['an overwrite with an empty file', [[label('WRITE'), add('empty', rows(0)), ...all]], undefined],
    ['an overwrite with rows', [[...all, add('empty', rows(0)), add('next', rows(1))]], 2],
    ['replacing the table by an empty one', [[{ metaData: {} }, ...all]], undefined],
    ['deleting old rows', [[remove('old')]], 1],
    ['deleting the last load', [[remove('new')]], 0],
    ['a delete that rewrites, labelled last', [[add('rest'), remove('new'), label('DELETE')]], 1],
    ['a deletion vector', [[add('new', rows(5, 4)), remove('new')]], 1],
    ['a deletion vector over a whole file', [[add('new', rows(5, 5)), remove('new')]], 0],
    ['a merge that only deletes', [[merge('0'), add('rest'), remove('new')]], 1],
    ['a merge that inserts', [[merge('1'), add('new', rows(5, 1)), remove('new'), add('next')]], 2],
    ['compacting', [compact], 1],
    ['compacting, and deleting all', [compact, [remove('both')]], undefined],
    ['restoring an older version', [compact, [label('RESTORE'), remove('both'), add('old')]], 0],
    [
      'undoing a truncate',
      [
        [label('TRUNCATE'), ...all],
        [label('RESTORE'), add('old'), add('new')],
      ],
      1,
    ],
  ])('after %s', async (_, commits, landed) => {
    const files = {};
    const read = await served(files);
    let cursor;
    for (const [version, actions] of [[add('old')], [add('new')], ...commits].entries()) {
      files[`${String(version).padStart(20, '0')}.json`] = actions.map((action) => JSON.stringify(action)).join('\n');
      cursor = (await read(cursor, true)).cursor;
    }
    expect(cursor.dataAt).toBe(landed && landed * 1000);
    expect((await read(undefined, true)).cursor).toEqual(cursor);
  });
});

describe("a workspace's OneLake host", () => {
  const api = 'https://api.fabric.microsoft.com/v1';

  test.each([
    'https://westus2-onelake.dfs.fabric.microsoft.com',
    `https://${'ab'.repeat(16)}.zab.dfs.fabric.microsoft.com`,
    `https://${'ab'.repeat(16)}.zab.onelake.dfs.fabric.microsoft.com`,
  ])('may be %s', (url) => expect(oneLakeBase(`${url}/`, api)).toBe(url));

  test.each([
    'http://onelake.dfs.fabric.microsoft.com',
    'https://onelake.dfs.fabric.microsoft.com.example.com',
    'https://onelake.dfs.fabric.microsoft.com@example.com',
    'https://onelake.dfs.fabric.microsoft.com:8443',
    'nonsense',
  ])('may not be %s', (url) => expect(() => oneLakeBase(url, api)).toThrow('ONELAKE_URL'));

  test('is the global one if Fabric names none, but only in the public cloud', () => {
    expect(oneLakeBase(undefined, api)).toBe('https://onelake.dfs.fabric.microsoft.com');
    expect(() => oneLakeBase(undefined, 'http://127.0.0.1:1/v1')).toThrow('ONELAKE_URL');
  });
});
