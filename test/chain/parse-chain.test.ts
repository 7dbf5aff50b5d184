import { describe, expect, test } from 'vitest';
import { parseSource } from '../../chain/chain-text.js';
import { lagsOf } from '../../chain/lags.js';
import { chainOfOne, parseRunInput } from '../../chain/run-input.js';
import { parseChain } from '../../index.js';

const ID = '0f8fad5b-d9cb-469f-a165-70867728950e';
const chain = (rest = {}) => ({ name: 'c', workspace: 'W', steps: { a: { lakehouse: 'lh' } }, ...rest });
const withStep = (step, rest = {}) => chain({ steps: { a: step }, ...rest });
const stepOf = (document, options = {}) => parseChain(document, options).chain.steps.a;

describe('defaults', () => {
  test('fill in all that a chain leaves out', () => {
    expect(parseChain(chain()).chain).toEqual({
      ...{ name: 'c', concurrency: 4, onFailure: 'continue', holdFor: '12h', overlap: 'wait' },
      steps: {
        a: {
          ...{ lakehouse: 'lh', workspace: 'W', dependsOn: [], optional: false, timeout: '24h', waitTimeout: '6h' },
          retry: { attempts: 5, backoff: '1m', on: [] },
          poll: { min: '5s', max: '2m' },
        },
      },
    });
  });

  test('are overridden key by key, and not by an empty key', () => {
    const defaults = { retry: { attempts: 2, backoff: '5s' }, poll: { min: '1s' } };
    const step = stepOf(withStep({ lakehouse: 'lh', retry: { attempts: 3 }, poll: { min: null } }, { defaults }));
    expect(step).toMatchObject({ retry: { attempts: 3, backoff: '5s' }, poll: { min: '1s', max: '2m' } });
  });

  test('never repeat a notebook, unless the step itself says so', () => {
    const defaults = { retry: { attempts: 4 } };
    expect(stepOf(withStep({ notebook: 'n' }, { defaults })).retry.attempts).toBe(1);
    expect(stepOf(withStep({ notebook: 'n', ...defaults })).retry.attempts).toBe(4);
  });

  test('of a poll bound give way to the bound that was written', () => {
    expect(stepOf(withStep({ lakehouse: 'lh', poll: { min: '5m' } })).poll).toEqual({ min: '5m', max: '5m' });
  });
});

describe('variables', () => {
  const varied = chain({
    workspace: '${ws}',
    vars: { ws: 'Sales ${env}', env: 'dev' },
    targets: { prod: { env: 'prod' } },
  });

  test.each([
    [{}, 'Sales dev'],
    [{ defaultTarget: 'prod' }, 'Sales prod'],
    [{ target: 'PROD' }, 'Sales prod'],
    [{ target: 'prod', vars: { env: 'mine' } }, 'Sales mine'],
  ])('with %j give %s', (options, workspace) => {
    expect(stepOf(varied, options).workspace).toBe(workspace);
  });

  test.each([
    [{ target: 'prd' }, 'Unknown target "prd". Did you mean "prod"?'],
    [{ defaultTarget: 'test' }, 'from MLVCHAIN_TARGET'],
    [{ vars: { evn: 'x' } }, 'The chain has no variable "evn". Did you mean "env"?'],
    [{ vars: { env: '${ws}' } }, 'refers to itself'],
  ])('with %j are refused', (options, message) => {
    expect(() => parseChain(varied, options)).toThrow(message);
  });

  test('give numbers and flags, can be escaped, and need no target in a chain that has none', () => {
    const step = { lakehouse: '$${n}', optional: '${on}', retry: { attempts: '${n}' } };
    expect(stepOf(withStep(step, { vars: { n: 3, on: true } }), { defaultTarget: 'prod' })).toMatchObject({
      ...{ lakehouse: '${n}', optional: true, retry: { attempts: 3 } },
    });
  });
});

test("the names of Object's own members are names like any other", () => {
  const steps = { constructor: { lakehouse: '${valueOf}' }, toString: { lakehouse: 'b', dependsOn: 'constructor' } };
  const parsed = parseChain(chain({ steps, vars: { valueOf: 'v' } })).chain.steps;
  expect(Object.values(parsed)).toMatchObject([{ lakehouse: 'v' }, { dependsOn: ['constructor'] }]);
  expect(() => parseChain(withStep({ lakehouse: 'a', dependsOn: 'constructor' }))).toThrow('Unknown step');
  expect(() => parseChain(withStep({ lakehouse: '${constructor}' }))).toThrow('Unknown variable');
  expect(() => parseChain(chain(), { target: 'constructor' })).toThrow('Unknown target');
  expect(() => parseChain(chain({ steps: JSON.parse('{ "__proto__": {} }') }))).toThrow('cannot be a name');
});

test.each([
  [{}, 'The step names no item'],
  [{ lakehouse: 'a', notebook: 'b' }, 'Make it two steps'],
  [{ notebook: 'a', views: 'v' }, 'A notebook step takes no "views"'],
  [{ lakehouse: 'a', definition: 'd', views: 'v' }, 'The definition already settles "views"'],
  [{ lakehouse: 'a', views: [] }, 'The list is empty'],
  [{ lakehouse: 'a', views: 'dbo.a, dbo.b' }, 'several views as [dbo.a, dbo.b]'],
  [{ lakehouse: 'a', dependsOn: [true] }, "Expected a step's name, not true"],
  [{ lakehouse: 'a', poll: { min: '2m', max: '1m' } }, 'min (2m) is longer than max (1m)'],
  [{ lakehouse: 'a', timeout: '0s' }, 'Expected 1ms to 365d'],
  [{ lakehouse: 'a', quality: { maxDroppedRows: null } }, 'not an empty value'],
  [{ lakehouse: `https://app.fabric.microsoft.com/groups/${ID}/pipelines/${ID}` }, 'not the URL of a lakehouse'],
])('the step %j is refused', (step, message) => {
  expect(() => parseChain(withStep(step))).toThrow(message);
});

test.each([
  [{ cron: '0 0 2 * * *' }, 'five fields'],
  [{ cron: '0 24 * * *' }, '"24" is no hour'],
  [{ cron: '0 2 MON * *' }, '"MON" is no day of the month'],
  [{ cron: '*/0 2 * * *' }, 'is no minute'],
  [{ cron: '@daily', timeZone: 'GMT Standard Time' }, 'IANA'],
  [{ cron: '@daily', timeZone: '+01:00' }, 'IANA'],
])('the schedule %j is refused', (schedule, message) => {
  expect(() => parseChain(chain({ schedule }))).toThrow(message);
});

test("a run's input is a name, a chain or a request", () => {
  expect(parseRunInput('nightly')).toEqual({ chain: 'nightly' });
  expect(parseRunInput(chain())).toEqual({ chain: chain() });
  expect(parseRunInput({ chain: 'c', select: '+a', target: null })).toEqual({ chain: 'c', select: ['+a'] });
  expect(() => parseRunInput({ chain: 'c', dry_run: true })).toThrow('Did you mean "dryRun"?');
  expect(() => parseRunInput(undefined)).toThrow("a chain's name in quotes");
  expect(Object.keys(parseChain(chainOfOne({ workspace: 'W', lakehouse: 'gold' })).chain.steps)).toEqual(['gold']);
});

test.each([
  [{ lakehouse: 'a', sources: [] }, {}, /The list is empty/],
  [{ lakehouse: 'a', sources: 'orders' }, {}, /has no schema/],
  [{ lakehouse: 'a', sources: 'dbo.a, dbo.b' }, {}, /in brackets/],
  [{ notebook: 'n', sources: 'dbo.orders' }, {}, /Write LAKEHOUSE.dbo.orders/],
  [{ lakehouse: 'a', maxAge: '1d' }, {}, /Add sources/],
  [{ table: 'raw.dbo.orders' }, {}, /newerThan: 6h/],
  [{ table: 'raw.dbo.orders', newerThan: '1h', freshFor: '1h' }, {}, /takes no "freshFor"/],
  [{ lakehouse: 'a' }, { targetLag: '1h' }, /nothing to watch/],
  [{ lakehouse: 'a', sources: 'dbo.t' }, { targetLag: '30s' }, /1m or more/],
])('the step %j in a chain with %j is refused', (step, rest, message) => {
  expect(() => parseChain({ name: 'n', workspace: 'w', steps: { step }, ...rest })).toThrow(message);
});

test('a lag may stand on a step that has sources at or above it, and an include brings none along', () => {
  const steps = { a: { lakehouse: 'a', sources: 'raw.dbo.t' }, b: { lakehouse: 'b', dependsOn: 'a', targetLag: '2h' } };
  const inner = { name: 'inner', workspace: 'w', targetLag: '1h', steps };
  expect(lagsOf(parseChain(inner).chain)).toEqual(['1h', '2h']);
  expect(() => parseChain({ ...inner, steps: { ...steps, c: { lakehouse: 'c', targetLag: '1h' } } })).toThrow(
    /steps.c.targetLag.*nothing to watch/s,
  );
  const including = (keys) =>
    parseSource(
      {
        document: { name: 'outer', steps: { in: { chain: 'inner', ...keys } } },
        findIncluded: () => ({ document: inner }),
      },
      {},
    ).chain;
  expect([lagsOf(including({})), lagsOf(including({ targetLag: '5m' }))]).toEqual([[], ['5m']]);
});
