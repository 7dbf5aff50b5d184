import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { globSync } from 'tinyglobby';
import { describe, expect, inject, test } from 'vitest';
import { parse } from 'yaml';
import { parseNexusInput } from '../../chain/nexus-input.js';
import { parseRunInput } from '../../chain/run-input.js';
import { chainSchema, stepSchema } from '../../chain/schema.js';
import { parseChain } from '../../index.js';
import { repository } from './programs.js';

const require = createRequire(join(inject('installed').project, 'package.json'));
const schema = (name: string) => require(`mlvchain/schemas/${name}.json`);
const accepts = (name: string) => new Ajv({ allowUnionTypes: true }).compile(schema(name));

const chain = (rest = {}, step = {}) => ({
  name: 'sales',
  workspace: 'Sales',
  steps: { a: { lakehouse: 'a' }, b: { lakehouse: 'b', ...step } },
  ...rest,
});

describe('chain.json', () => {
  const valid = accepts('chain');
  const examples = globSync('examples/*/*.yaml', { cwd: repository });

  test('accepts every example', () => {
    expect(examples.length).toBeGreaterThan(2);
    expect(examples.filter((file) => !valid(parse(readFileSync(join(repository, file), 'utf8'))))).toEqual([]);
  });

  test('takes lineage in place of steps, and knows the keys of a folder', () => {
    const forms = [
      'fabric',
      { path: 'fabric' },
      ['a', { path: 'b', exclude: 'old/**' }],
      [{ paht: 'a' }],
      [],
      undefined,
    ];
    expect(forms.map((lineage) => valid({ name: 'a', lineage }))).toEqual([true, true, true, false, false, false]);
  });

  test.each([
    ['keys that hold anchors', chain({ 'x-slow': { timeout: '3h' }, $schema: './chain.json' })],
    ['empty keys', chain({ defaults: null, vars: null, onFailure: null }, { dependsOn: null, retry: { on: null } })],
    ['one dependency without brackets', chain({}, { dependsOn: 'a' })],
    ['names that look like numbers', chain({ name: 2026 }, { lakehouse: 7 })],
    ['a choice in capitals', chain({ onFailure: 'HOLD' }, { refreshMode: ' Full ' })],
    ['durations in parts', chain({ holdFor: ' 1h 30m' }, { timeout: '1.5d' })],
    ['a variable with no value', chain({ vars: { env: null }, targets: { dev: null } })],
    [
      'a variable for a choice, a duration, a number and a flag',
      chain(
        { vars: { mode: 'stop', n: 2, yes: true }, onFailure: '${mode}', concurrency: '${n}' },
        { timeout: '${n}h', optional: '${yes}' },
      ),
    ],
  ])('accepts %s, as the product does', (_, document) => {
    parseChain(document);
    expect(valid(document), JSON.stringify(valid.errors)).toBe(true);
  });

  test.each([
    ['an unknown key', chain({ concurency: 2 })],
    ['an unknown key in a step', chain({}, { depends: ['a'] })],
    ['an x- key in a step', chain({}, { 'x-note': 1 })],
    ['an unknown choice', chain({ onFailure: 'halt' })],
    ['a duration without a unit', chain({}, { timeout: '90' })],
    ['a chain without steps', chain({ steps: undefined })],
  ])('refuses %s, as the product does', (_, document) => {
    expect(() => parseChain(document)).toThrow();
    expect(valid(document)).toBe(false);
  });

  test('lists the keys and choices for an editor to offer', () => {
    const top = schema('chain').properties;
    const step = top.steps.anyOf[0].additionalProperties.properties;
    const choices = ({ anyOf }) => anyOf.flatMap((choice) => choice.enum ?? []);
    expect(Object.keys(top)).toEqual(Object.keys(chainSchema.shape));
    expect(Object.keys(step)).toEqual(Object.keys(stepSchema.shape));
    expect(choices(top.onFailure)).toEqual(['continue', 'stop', 'cancel', 'hold']);
    expect(choices(step.refreshMode)).toEqual(['optimal', 'full']);
    expect(step.dependsOn.description).toBeTruthy();
  });
});

describe('nexus-input.json', () => {
  const valid = accepts('nexus-input');

  test.each(['sales', { chain: 'sales', target: null, select: 'a+' }, { rerunFrom: 'sales' }])(
    'accepts %j',
    (input) => {
      parseNexusInput(input);
      expect(valid(input), JSON.stringify(valid.errors)).toBe(true);
    },
  );

  test.each([chain(), { chain: chain() }, { chain: 'sales', includes: [] }])('refuses %j', (input) => {
    expect(() => parseNexusInput(input)).toThrow();
    expect(valid(input)).toBe(false);
  });
});

describe('run-input.json', () => {
  const valid = accepts('run-input');

  test.each([
    ['a name', 'sales'],
    ['a chain', chain()],
    ['a request by name', { chain: 'sales', target: 'prod', vars: { n: 1 }, select: 'a+', full: true }],
    ['a request with a chain, and options that are null', { chain: chain(), target: null, exclude: null }],
  ])('accepts %s, as the product does', (_, input) => {
    parseRunInput(input);
    expect(valid(input), JSON.stringify(valid.errors)).toBe(true);
  });

  test.each([[['sales']], [{ target: 'prod' }], [{ chain: 'sales', rerun: 'x' }]])('refuses %j', (input) => {
    expect(() => parseRunInput(input)).toThrow();
    expect(valid(input)).toBe(false);
  });
});
