import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseSource } from '../../chain/chain-text.js';
import { identify } from '../../chain/parse-chain.js';
import { chainFilesAt } from '../../cli/flags/chain-paths.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { scratch } from '../support/scratch.js';

const PROD = { targets: { prod: { env: 'prod' } } };
const INNER = { name: 'inner', workspace: 'Sales ${env}', vars: { env: 'dev' }, steps: { a: { lakehouse: 'a' } } };
const including = (name, chain, rest = {}) => ({ name, steps: { x: { chain } }, ...rest });

function parse(document, options, ...others) {
  const findIncluded = (wanted) => ({ document: [...others, INNER].find(({ name }) => name === wanted) });
  const { chain, target } = parseSource({ document, findIncluded }, options);
  return { chain, target, workspaces: Object.values(chain.steps).map(({ workspace }) => workspace) };
}

test.each([
  ['a target', PROD, { target: 'prod' }, 'Sales prod'],
  ["the worker's target", PROD, { defaultTarget: 'prod' }, 'Sales prod'],
  ['a variable that only the included chain has', {}, { vars: { env: 'prod' } }, 'Sales prod'],
  ['a variable, over the target', PROD, { target: 'prod', vars: { env: 'test' } }, 'Sales test'],
  ['a value made of others', { vars: { at: 'eu' }, targets: { p: { env: '${at}-1' } } }, { target: 'p' }, 'Sales eu-1'],
  ['a default that follows another', { vars: { to: 'dev', env: '${to}' } }, { vars: { to: 'prod' } }, 'Sales prod'],
  ['no default', { vars: { env: 'test' } }, {}, 'Sales dev'],
])('an included chain is given %s, at any depth', (_, rest, options, workspace) => {
  expect(parse(including('outer', 'inner', rest), options).workspaces).toEqual([workspace]);
  const nested = parse(including('outer', 'middle', rest), options, including('middle', 'inner'));
  expect(nested.workspaces).toEqual([workspace]);
});

test("its own target wins over the including chain's, but not over a variable of the run", () => {
  const outer = including('outer', 'inner', PROD);
  const inner = { ...INNER, targets: { prod: { env: 'live' } } };
  expect(parse(outer, { target: 'prod' }, inner).workspaces).toEqual(['Sales live']);
  expect(parse(outer, { target: 'prod', vars: { env: 'test' } }, inner).workspaces).toEqual(['Sales test']);
  expect(parse(outer, { target: 'prod' }, { ...INNER, targets: { prod: {} } }).workspaces).toEqual(['Sales prod']);
});

test('a chain that is included twice gets the values of each way to it', () => {
  const outer = { name: 'outer', ...PROD, steps: { x: { chain: 'inner' }, y: { chain: 'middle' } } };
  const middle = including('middle', 'inner', { targets: { prod: { env: 'live' } } });
  expect(parse(outer, { target: 'prod' }, middle).workspaces).toEqual(['Sales prod', 'Sales live']);
});

test("a value that is passed on keeps its plain text, and its use of the run's time", () => {
  const options = { vars: { env: '$${x} ${run.date}' }, at: '2026-11-26' };
  const { chain, workspaces } = parse(including('outer', 'inner'), options);
  expect([workspaces, chain.usesRunTime]).toEqual([['Sales ${x} 2026-11-26'], true]);
});

test.each([{ target: 'prod' }, { defaultTarget: 'prod' }])('a chain without targets takes %j from below', (options) => {
  const outer = including('outer', 'inner');
  expect(parse(outer, options, { ...INNER, ...PROD })).toMatchObject({ target: 'prod', workspaces: ['Sales prod'] });
  expect(identify(outer, options).target).toBe(options.target);
});

test.each([
  [{}, { target: 'prod' }, /Unknown target "prod"/],
  [{}, { vars: { evn: 'prod' } }, /no variable "evn".*"env"/],
  [{ targets: { prod: { evn: 'prod' } } }, { target: 'prod' }, /targets.prod.evn: .*no variable/],
  [{ ...PROD, vars: { env: 'test' } }, { target: 'prod' }, /vars.env: .*"dev" here and "test" in "outer".*rename/],
])('%j with %j is refused', (rest, options, message) => {
  expect(() => parse(including('outer', 'inner', rest), options)).toThrow(message);
});

test.each([{ target: 'prod' }, { var: { env: 'prod' } }])('%j reaches the includes of a folder', async (flags) => {
  const folder = scratch({
    'inner.json': JSON.stringify({ ...INNER, ...PROD }),
    'outer.json': JSON.stringify(including('outer', 'inner')),
  });
  const [, { options }] = await chainFilesAt([folder], flags);
  const { chain } = await loadChainFile(join(folder, 'outer.json'), options);
  expect(chain.steps['x.a'].workspace).toBe('Sales prod');
});
