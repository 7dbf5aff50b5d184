import { describe, expect, test } from 'vitest';
import { backfillTimes, parseBackfillInput } from '../../chain/backfill-input.js';
import { parseSource } from '../../chain/chain-text.js';
import { dueAfter } from '../../chain/run-time.js';
import { timeText } from '../../chain/zones.js';
import { parseChain } from '../../index.js';

const LONDON = 'Europe/London';
const NEW_YORK = 'America/New_York';
const NOW = Date.parse('2026-12-01T12:00:00Z');

const chainWith = (value, rest = {}) => ({
  name: 'test',
  workspace: 'Sales',
  steps: { load: { notebook: 'load', parameters: { value } } },
  ...rest,
});
const inZone = (timeZone) => (timeZone ? { schedule: { cron: '0 2 * * *', timeZone } } : {});
const filled = (value, options, rest = {}) =>
  parseChain(chainWith(value, rest), options).chain.steps.load.parameters.value;

describe("a run's time", () => {
  test.each([
    ['${run.date}', '2026-11-26T02:00:00Z', undefined, '2026-11-26'],
    ['${run.date}', '2026-11-26T02:00:00Z', NEW_YORK, '2026-11-25'],
    ['${run.date}', '2026-11-26', NEW_YORK, '2026-11-26'],
    ['${run.time}', '2026-11-26', NEW_YORK, '2026-11-26T05:00:00Z'],
    ['${run.time}', '2026-07-01T02:00', LONDON, '2026-07-01T01:00:00Z'],
    ['${run.time}', '2026-07-01 02:00:00 UTC', LONDON, '2026-07-01T02:00:00Z'],
    ['${run.time - 90m}', '2026-11-26T03:00:00.500+01:00', undefined, '2026-11-26T00:30:00Z'],
    ['${ run.date+7d }/${run.date - 1d}', '2028-03-01', undefined, '2028-03-08/2028-02-29'],
    // The day before had 23 hours, and then 25.
    ['${run.date - 1d}', '2026-03-30T00:30', LONDON, '2026-03-29'],
    ['${run.date - 1d}', '2026-10-25T23:30', LONDON, '2026-10-24'],
    ['${run.date + 1d}', '2026-10-25T00:30', LONDON, '2026-10-26'],
    // That day had no midnight.
    ['${run.date} ${run.time}', '2026-09-06', 'America/Santiago', '2026-09-06 2026-09-06T04:00:00Z'],
  ])('%s at %s in %s is %s', (value, at, zone, expected) => {
    expect(filled(value, { at }, inZone(zone))).toBe(expected);
  });

  test('reaches through variables, and takes its zone from one', () => {
    const rest = { vars: { day: '${run.date}', zone: NEW_YORK }, ...inZone('${zone}') };
    expect(filled('${day}', { at: '2026-11-26T02:00:00Z' }, rest)).toBe('2026-11-25');
    expect(filled('${day}', { vars: { day: 'given' } }, rest)).toBe('given');
  });

  test('reaches an included chain, in the zone of the one that includes it', () => {
    const document = { name: 'outer', ...inZone(NEW_YORK), steps: { inner: { chain: 'test' } } };
    const findIncluded = () => ({ document: chainWith('${run.date}', inZone(LONDON)) });
    expect(parseSource({ document, findIncluded }, { at: '2026-11-26T02:00:00Z' }).chain).toMatchObject({
      usesRunTime: true,
      steps: { 'inner.load': { parameters: { value: '2026-11-25' } } },
    });
  });

  test('gives way to a variable of the same name', () => {
    const { chain } = parseChain(chainWith('${run.date}', { vars: { 'run.date': 'own' } }));
    expect([chain.steps.load.parameters.value, chain.usesRunTime]).toEqual(['own', undefined]);
  });

  test.each([
    ['${run.date - 90m}', {}, {}, /whole days/],
    ['${run.time - 5}', {}, {}, /duration with a unit/],
    ['${run.date + 99999999999d}', {}, {}, /100 years/],
    ['${run.day}', {}, {}, /Unknown variable "run.day".*\$\{run.date\}/],
    ['${run.date - 1d}', {}, { vars: { 'run.date': 'own' } }, /variable of this chain/],
    ['x', {}, { name: 'a-${run.date}' }, /name cannot depend/],
    ['${run.date}', {}, inZone('${run.date}'), /schedule cannot depend/],
    ['${run.date}', {}, inZone('Mars/Olympus'), /IANA/],
    ['${run.date}', {}, { ...inZone('UTC'), overlap: 'skip' }, /would lose its date/],
    ['x', {}, { dueBy: '25:00' }, /time of day/],
    ...['last week', '26/11/2026', '1969-12-31'].map((at) => ['x', { at }, {}, /at: Expected a date/]),
  ])('refuses %s with %j and %j', (value, options, rest, message) => {
    expect(() => filled(value, options, rest)).toThrow(message);
  });
});

test.each([
  ['2026-11-26T02:00:00Z', '06:00', undefined, '2026-11-26T06:00:00Z'],
  ['2026-11-26T06:00:00Z', '6:00', undefined, '2026-11-27T06:00:00Z'],
  ['2026-03-28T22:00:00Z', '06:00', LONDON, '2026-03-29T05:00:00Z'],
  ['2026-03-28T22:00:00Z', '01:30', LONDON, '2026-03-29T01:30:00Z'],
  ['2026-10-24T22:00:00Z', '06:00', LONDON, '2026-10-25T06:00:00Z'],
  ['2026-10-25T00:45:00Z', '01:30', LONDON, '2026-10-25T01:30:00Z'],
])('a run for %s is due by %s in %s at %s', (at, clock, zone, expected) => {
  expect(timeText(dueAfter(Date.parse(at), clock, zone))).toBe(expected);
});

describe("a backfill's times", () => {
  const times = (cron, timeZone, from, to) =>
    backfillTimes({ schedule: cron && { cron, timeZone } }, { from, to }, NOW).map(({ at }) =>
      timeText(at).slice(5, 16),
    );

  test.each([
    [undefined, 'UTC', '2026-11-01', '2026-11-02', ['11-01T00:00', '11-02T00:00']],
    ['0 2 * * MON', LONDON, '2026-10-19', '2026-10-26', ['10-19T01:00', '10-26T02:00']],
    ['0 22 * * *', NEW_YORK, '2026-11-05', '2026-11-05', ['11-06T03:00']],
    ['30 1 * * *', LONDON, '2026-03-28', '2026-03-30', ['03-28T01:30', '03-29T01:30', '03-30T00:30']],
    ['30 1 * * *', LONDON, '2026-10-25', '2026-10-25', ['10-25T01:30']],
    ['30 1 * * *', NEW_YORK, '2026-11-01', '2026-11-01', ['11-01T05:30']],
    ['0 6,18 * * *', 'UTC', '2026-12-01', '2026-12-01', ['12-01T06:00']],
  ])('for %s in %s from %s to %s', (cron, zone, from, to, expected) => {
    expect(times(cron, zone, from, to)).toEqual(expected);
  });

  test('are 1,000 at most, at least one, and in the past', () => {
    expect(times(undefined, 'UTC', '2020-01-01', '2022-09-26')).toHaveLength(1000);
    expect(() => times(undefined, 'UTC', '2020-01-01', '2022-09-27')).toThrow('at most 1000 runs');
    expect(() => times('0 2 * * MON', 'UTC', '2026-11-03', '2026-11-04')).toThrow('had no start');
    expect(() => times(undefined, 'UTC', '2026-12-01', '2026-12-02')).toThrow('has not begun');
    expect(() => parseBackfillInput({ chain: 'x', from: '2026-11-02', to: '2026-11-01' })).toThrow('before the first');
  });
});
