import { Ajv } from 'ajv';
import { describe, expect, test, vi } from 'vitest';
import { backfillTimes, parseBackfillInput } from '../../chain/backfill-input.js';
import { instantOf, pinDay } from '../../chain/times.js';
import { timeText } from '../../chain/zones.js';
import { readSince } from '../../cli/flags/since-flag.js';
import { parseChain, parseChainText } from '../../index.js';
import { jsonSchemas } from '../../scripts/json-schemas.js';

const NEW_YORK = 'America/New_York';
// Still 30 November in New York.
const NOW = Date.parse('2026-12-01T02:30:00Z');

const chainWith = (value, rest = {}) => ({
  name: 'test',
  workspace: 'Sales',
  steps: { load: { notebook: 'load', parameters: { value } } },
  ...rest,
});
const filled = (value, options = {}, rest = {}) =>
  parseChain(chainWith(value, rest), { at: '2026-03-31T14:05:09Z', ...options }).chain.steps.load.parameters.value;
const read = (key, written) => parseChain(chainWith('x', { [key]: written })).chain[key];

describe('a duration', () => {
  const fitsSchema = new Ajv({ allowUnionTypes: true }).compile(jsonSchemas()['chain.json']);

  test.each([
    ['30 minutes', '30m'],
    ['30min', '30m'],
    ['30\u00a0Mins', '30m'],
    ['7D', '7d'],
    ['1w', '7d'],
    ['0.1 weeks', '0.7d'],
    ['1 hour and 30 minutes', '1h30m'],
    ['1 day, 2 hrs', '1d2h'],
    ['PT1H', '1h'],
    ['PT1M', '1m'],
    ['P1DT0.5S', '1d0.5s'],
    ['1h 30m', '1h 30m'],
  ])('%s is %s, and fits the JSON Schema', (holdFor, expected) => {
    expect(read('holdFor', holdFor)).toBe(expected);
    expect(fitsSchema(chainWith('x', { holdFor }))).toBe(true);
  });

  test.each([
    ['1M', /ambiguous.*minutes or months.*1m/],
    ['1 month', /no fixed length/],
    ['P1M', /no fixed length/],
    ['PT', /with a unit/],
    ['1,5h', /with a unit/],
    ['1h30', /with a unit/],
    ['53w', /365d/],
  ])('%s is refused', (written, message) => {
    expect(() => read('holdFor', written)).toThrow(message);
  });
});

test.each([
  ['6am', '06:00'],
  ['6:30pm', '18:30'],
  ['12 AM', '00:00'],
  ['12.15 p.m.', '12:15'],
  ['6:00', '6:00'],
])('the time of day %s is %s', (written, expected) => {
  expect(read('dueBy', written)).toBe(expected);
});

test.each(['6', '13pm', '0am', '6.30'])('%s is no time of day', (written) => {
  expect(() => read('dueBy', written)).toThrow('time of day');
});

test('a number may have an en dash for its minus', () => {
  expect(read('priority', '–5')).toBe(-5);
});

describe('a time', () => {
  test.each([
    ['today', '2026-11-30T05:00:00Z'],
    ['Yesterday', '2026-11-29T05:00:00Z'],
    ['yesterday 6:30pm', '2026-11-29T23:30:00Z'],
    ['2026-11-26T03:00+0100', '2026-11-26T02:00:00Z'],
    ['2026-11-26 3:00:00 -01', '2026-11-26T04:00:00Z'],
    ['2026–11–26 6am UTC', '2026-11-26T06:00:00Z'],
  ])('%s in New York is %s', (written, expected) => {
    expect(timeText(instantOf(written, NEW_YORK, NOW))).toBe(expected);
  });

  test('of yesterday is a calendar day back, after a day of 23 hours too', () => {
    expect(pinDay('yesterday', NEW_YORK, Date.parse('2026-03-09T04:30:00Z'))).toBe('2026-03-08');
  });

  test.each([
    ['2026-11-31', /^at: .*does not exist.*30 days/],
    ['2026-02-29', /^at: .*does not exist.*28 days/],
    ['2026-26-11', /^at: .*year, month, day/],
    ['2026-11-26T25:00', /^at: .*time of day/],
    ['2026-11-26T02:00+2500', /^at: .*offset/],
    ['6am', /^at: .*"today 6am"/],
  ])('of %s is refused, and not blamed on the file', (at, message) => {
    expect(() => parseChainText(JSON.stringify(chainWith('x')), { at, file: 'f.yaml' })).toThrow(message);
  });

  test("for --since is a day in the chain's zone, a date in UTC, or a duration ago", async ({ onTestFinished }) => {
    const clock = vi.spyOn(Date, 'now').mockReturnValue(NOW);
    onTestFinished(() => clock.mockRestore());
    const since = async (written) => timeText(+(await (await readSince(written))(async () => NEW_YORK)));
    expect(await since('today')).toBe('2026-11-30T05:00:00Z');
    expect(await since('2026-11-30')).toBe('2026-11-30T00:00:00Z');
    expect(await since('1 week')).toBe('2026-11-24T02:30:00Z');
    await expect(since('1M')).rejects.toThrow('ambiguous');
    await expect(since('2026-11-31')).rejects.toThrow('does not exist');
  });
});

describe("the run's date", () => {
  test.each([
    ['${run.date - 1M}', '2026-02-28'],
    ['${run.date + 1 month}', '2026-04-30'],
    ['${run.date - 13M}', '2025-02-28'],
    ['${run.date - 1M + 2y}', '2028-02-28'],
    ['${run.date + 23M}', '2028-02-29'],
    ['${run.date - 1w}', '2026-03-24'],
    ['${run.date – 1d}', '2026-03-30'],
    ['${run.date − 2 days}', '2026-03-29'],
    ['${run.time - 1 month}', '2026-02-28T14:05:09Z'],
    ['${run.time - PT5M}', '2026-03-31T14:00:09Z'],
    ['${run.date - 1d | yyyyMMdd}', '20260330'],
    ['${run.date - 1M|yyyy-MM-01}', '2026-02-01'],
    ['${run.date | d MMM yy, MMMM}', '31 Mar 26, March'],
    ["${run.date | 'year='yyyy/'month='M}", 'year=2026/month=3'],
    ["${run.time | yyyy-MM-ddTHH:mm:ss'Z'}", '2026-03-31T14:05:09Z'],
    ['${run.time | HH}${run.time | mm}', '1405'],
  ])('%s is %s', (value, expected) => {
    expect(filled(value)).toBe(expected);
  });

  test("is formatted in the schedule's zone", () => {
    const schedule = { cron: '@daily', timeZone: NEW_YORK };
    expect(filled('${run.date | MMdd}', { at: timeText(NOW) }, { schedule })).toBe('1130');
  });

  test.each([
    ['${run.date - 1m}', /whole days.*1M/],
    ['${run.date - 1.5M}', /whole days/],
    ['${run.date - 99999999M}', /100 years/],
    ['${run.time - 1M}', /ambiguous.*1 month/],
    ['${run.date | YYYYMMdd}', /Write yyyy/],
    ['${run.date | yyyyMMDD}', /Write dd/],
    ['${run.date | yyyymmdd}', /write MM/],
    ['${run.date | mm}', /write MM/],
    ['${run.time | yyyy-mm-dd HH:mm}', /write MM/],
    ['${run.time | HH:MM}', /write mm/],
    ['${run.time | hh:mm}', /Write HH/],
    ['${run.time | HH:mmZ}', /'Z'/],
    ['${run.date | yyyyMMddHH}', /run.time/],
    ['${run.date | %Y%m%d}', /Python/],
    ['${run.date | ddd}', /not known/],
    ['${run.date | d}', /two letters/],
    ['${run.date | yyyy–MM}', /dash/],
  ])('%s is refused', (value, message) => {
    expect(() => filled(value)).toThrow(message);
  });
});

describe("another tool's template", () => {
  test.each([
    ['{{ ds }}', 'Airflow'],
    ['raw/{{ds_nodash}}/x', 'Airflow'],
    ["{{ data_interval_start.strftime('%Y') }}", 'Airflow'],
    ['{{ macros.ds_add(ds, -1) }}', 'Airflow'],
    ['{{ env }}', 'Jinja'],
    ['@utcnow()', 'pipeline'],
    ["raw/@{formatDateTime(utcnow(), 'yyyy')}", 'pipeline'],
    ['${{ inputs.day }}', 'GitHub'],
  ])('%s is refused in a parameter and in a variable', (text, tool) => {
    const message = new RegExp(`${tool}.*\\$\\{run.date\\}.*If the text is meant`);
    const rest = { vars: { env: 'dev' } };
    expect(() => filled(text, {}, rest)).toThrow(message);
    expect(() => filled('${day}', { vars: { day: text } }, rest)).toThrow(message);
  });

  test('is named where YAML takes it for a mapping', () => {
    expect(() => parseChainText('vars:\n  day: {{ ds }}')).toThrow(/chain:2: .*template.*run.date/);
  });

  test.each([
    ["${'{{'} ds }}", '{{ ds }}'],
    ["${'@'}utcnow()", '@utcnow()'],
    ['$${{ ds }}', '${{ ds }}'],
    ...['Hello {{ name }}', '{"a":{"b":1}}', '@team', 'a@b.example', '@{Name=1}'].map((text) => [text, text]),
  ])('%s gives the text %s', (text, expected) => {
    expect(filled(text)).toBe(expected);
  });
});

describe("a backfill's range", () => {
  const times = (from, to, schedule = { cron: '@hourly', timeZone: NEW_YORK }) =>
    backfillTimes({ schedule }, parseBackfillInput({ chain: 'x', from, to }), NOW).map(({ at }) =>
      timeText(at).slice(8, 13),
    );

  test.each([
    ['2026-11-26T06:00', '2026-11-26 8am', ['26T11', '26T12', '26T13']],
    ['2026-11-26 9:30pm', '2026-11-26', ['27T03', '27T04']],
    ['2026-11-27T03:00Z', '2026-11-26', ['27T03', '27T04']],
    ['2026-11-26', '2026-11-26T01:00', ['26T05', '26T06']],
    ['today 8pm', 'today', ['01T01', '01T02']],
  ])('from %s to %s', (from, to, expected) => {
    expect(times(from, to)).toEqual(expected);
  });

  test('is in order, and in whole days without a schedule', () => {
    expect(times('yesterday', 'yesterday')).toHaveLength(24);
    expect(() => times('today', 'yesterday')).toThrow('before the first');
    expect(() => times('today 8am', 'today 6am')).toThrow('before the first');
    expect(() => times('yesterday 6am', 'today', null)).toThrow('no schedule');
  });
});
