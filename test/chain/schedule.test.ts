import { expect, test } from 'vitest';
import { cronProblem } from '../../chain/cron.js';
import { nextStarts } from '../../chain/schedule-times.js';
import { WINDOWS_ZONES } from '../../chain/windows-zones.js';
import { spellZone, zoneProblem } from '../../chain/zone-names.js';

const next = (cron, timeZone = 'UTC', now = '2027-12-31T12:00Z') =>
  nextStarts({ cron, timeZone }, Date.parse(now)).map((start) => start.slice(0, 16));

test.each([
  ['0 2 L * *', ['2028-01-31', '2028-02-29', '2028-03-31']],
  ['0 2 15,l FEB *', ['2028-02-15', '2028-02-29', '2029-02-15']],
  ['0 2 * * MON#1', ['2028-01-03', '2028-02-07', '2028-03-06']],
  ['0 2 * * 5#L,7#2', ['2028-01-09', '2028-01-28', '2028-02-13']],
  ['0 2 * * sat-sun', ['2028-01-01', '2028-01-02', '2028-01-08']],
  ['0 2 * * FRI-TUE/2', ['2028-01-02', '2028-01-04', '2028-01-07']],
  ['0 2 1 dec-feb *', ['2028-01-01', '2028-02-01', '2028-12-01']],
  ['0 2 29 2 TUE#5', ['2028-02-29', '2056-02-29', '2084-02-29']],
])('"%s" next fires on %j', (cron, days) => {
  expect(next(cron)).toEqual(days.map((day) => `${day}T02:00`));
});

test.each([
  ['0 23-0 * * *', 'UTC', '2026-11-01T12:00Z', ['11-01T23:00', '11-02T00:00', '11-02T23:00']],
  ['30 1 * * *', 'America/New_York', '2026-10-31T00:00Z', ['10-31T05:30', '11-01T05:30', '11-02T06:30']],
  ['30 * * * *', 'America/New_York', '2026-11-01T05:00Z', ['11-01T05:30', '11-01T06:30', '11-01T07:30']],
  ['0 2,14 * * *', 'America/New_York', '2026-03-08T00:00Z', ['03-08T07:00', '03-08T18:00', '03-09T06:00']],
  ['0 2,3 * * *', 'America/New_York', '2026-03-08T00:00Z', ['03-08T07:00', '03-09T06:00', '03-09T07:00']],
])('"%s" in %s after %s starts at %j', (cron, zone, now, times) => {
  expect(next(cron, zone, now)).toEqual(times.map((time) => `2026-${time}`));
});

test.each([
  ['0 0 31 2 *', /never fires.*31.*Write L/],
  ['0 0 31 4,6 *', /never fires/],
  ['0 0 15 * MON#1', /never fires.*"15" and "MON#1"/],
  ['0 0 * * MON#6', /"MON#6".*MON#1/],
  ['0 0 L-1 * *', /"L-1".*last day/],
])('"%s" is refused', (cron, problem) => {
  expect(cronProblem(cron)).toMatch(problem);
});

test.each([
  ['BST', 'Europe/London'],
  ['ist', 'Asia/Kolkata'],
  ['CST', 'America/Chicago'],
  ['EST', 'America/New_York'],
  ['PDT', 'America/Los_Angeles'],
  ['ART', 'IANA'],
  ['GMT Standard Time', 'Europe/London'],
  ['w. europe standard time', 'Europe/Berlin'],
])('the zone %s is refused in favour of %s', (written, meant) => {
  expect(zoneProblem(written)).toContain(meant);
});

test('every zone that is suggested is taken, and so are the abbreviations that have one meaning', () => {
  expect([...Object.values(WINDOWS_ZONES), 'UTC', 'gmt', 'CET', 'Egypt'].filter(zoneProblem)).toEqual([]);
  expect(['europe/london', 'us/eastern', 'Asia/Kolkata'].map(spellZone)).toEqual([
    'Europe/London',
    'America/New_York',
    'Asia/Kolkata',
  ]);
});
