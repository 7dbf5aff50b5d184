import { describe, expect, test } from 'vitest';
import { parseChainText } from '../../index.js';
import { fingerprint } from '../../planning/read-input.js';
import { emulated } from '../fabric/servers.js';

const parse = (step) => parseChainText(`name: c\nworkspace: W\nsteps:\n  a: { ${step} }\n`).chain;
// A chain reaches the worker as JSON.
const stepOf = (step) => JSON.parse(JSON.stringify(parse(step).steps.a));

describe('parameters', () => {
  test('reach a notebook as they were written', async () => {
    const { emulator, fabric, refOf } = await emulated();
    await fabric.jobs.runNotebook(
      refOf('ingest'),
      stepOf('notebook: n, parameters: { a: 1.0, b: 1.10, c: 1, d: 007 }'),
    );
    expect(emulator.calls[0].bodyText).toBe(
      '{"parameters":[{"name":"a","value":1.0,"type":"Number"},{"name":"b","value":1.10,"type":"Number"},' +
        '{"name":"c","value":1,"type":"Integer"},{"name":"d","value":"007","type":"Text"}]}',
    );
  });

  test('reach a pipeline with their lists and mappings', async () => {
    const { emulator, fabric, refOf } = await emulated();
    await fabric.jobs.runPipeline(
      refOf('land'),
      stepOf('pipeline: p, parameters: { a: [1.0, x], b: { c: { d: -2.50 } } }'),
    );
    expect(emulator.calls[0].bodyText).toBe('{"executionData":{"parameters":{"a":[1.0,"x"],"b":{"c":{"d":-2.50}}}}}');
  });

  test('keep the fingerprint that the first release gave their step', async () => {
    const step = stepOf('notebook: n, parameters: { a: 1.0, b: 0.50, c: x }');
    expect(fingerprint(step, false)).toBe('c07049cc53ec');
  });
});

test.each([
  ['notebook: n, defaultLakehouse: lh', { defaultLakehouse: { workspace: 'W', lakehouse: 'lh' } }],
  ['notebook: n, defaultLakehouse: { workspace: X, lakehouse: lh }', { defaultLakehouse: { workspace: 'X' } }],
  ['notebook: n, sparkEnvironment: big, compute: Jupyter', { sparkEnvironment: 'big', compute: 'jupyter' }],
  ['semanticModel: m, refreshType: DATAONLY, tables: Sales', { refreshType: 'dataOnly', tables: ['Sales'] }],
])('%s is read', (step, expected) => {
  expect(stepOf(step)).toMatchObject(expected);
});

test.each([
  ['notebook: n, parameters: { a: [1] }', /parameters\.a: .*no lists or mappings/],
  ['semanticModel: m, tables: []', /tables: The list is empty/],
  ['semanticModel: m, refreshType: some', /refreshType: .*one of full/],
  ['pipeline: p, defaultLakehouse: lh', /defaultLakehouse/],
  ['lakehouse: lh, tables: t', /tables/],
])('%s is refused', (step, message) => {
  expect(() => parse(step)).toThrow(message);
});
