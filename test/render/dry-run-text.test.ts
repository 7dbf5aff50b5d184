import { expect, test } from 'vitest';
import { changeLines, reportLines } from '../../cli/render/report-text.js';
import { resolvedTo } from '../../engine/prepare/resolved-to.js';
import { jsonBytes } from '../../engine/text/text.js';

const item = { kind: 'lakehouse', name: 'lh_gold' };
const skipped = { status: 'skipped', attempts: 0 };

test('a dry run shows what each step resolved to, and an older worker its usual report', () => {
  const gold = { item, scope: { wanted: { views: ['dbo.v'], full: true } }, gates: [{ quality: {} }] };
  const steps = {
    silver: skipped,
    gold: { ...skipped, url: 'URL', preview: { reason: 'would run' }, resolvedTo: resolvedTo(gold, 'Sales', 1) },
  };
  const report = { chain: 'c', status: 'succeeded', dryRun: true, steps };
  expect(reportLines(report)).toEqual([
    'c: succeeded (1 step resolved, 1 left out)',
    'This is a dry run. No job was started.',
    ' silver  left out',
    ' gold    lakehouse "lh_gold" in workspace "Sales"; views dbo.v; full refresh; then a quality gate',
    '         would run',
    '         URL',
  ]);
  expect(changeLines(undefined, report)).toEqual([]);
  expect(reportLines({ ...report, steps: { silver: skipped } })[0]).toBe('c: succeeded (1 skipped)');
});

test("it has no parameter's value, and takes about 150 kB for 1,000 steps", () => {
  const load = { item: { kind: 'notebook', name: 'load' }, scope: { parameters: { key: 'secret' } } };
  expect(resolvedTo(load, 'Sales', 1)).toBe('notebook "load" in workspace "Sales"; parameters key');
  expect(jsonBytes(resolvedTo(load, '売'.repeat(256), 1000))).toBeLessThanOrEqual(152);
});
