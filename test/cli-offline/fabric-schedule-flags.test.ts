import { expect, it } from 'vitest';
import { type ScheduleFlags, scheduleFrom, startHasPassed } from '../../cli/commands/fabric/schedule-flags.js';

const at = ['06:00'];

it.each<[ScheduleFlags, object]>([
  [{ every: '1h30m' }, { type: 'Cron', interval: 90, localTimeZoneId: 'UTC' }],
  [{ at: ['6:00', '18:30'] }, { type: 'Daily', times: ['06:00', '18:30'] }],
  [
    { at, weekly: ['mon', 'THURSDAY', 'Mo'] },
    { type: 'Weekly', weekdays: ['Monday', 'Thursday'] },
  ],
  [
    { at, monthly: '15', months: '3' },
    { recurrence: 3, occurrence: { occurrenceType: 'DayOfMonth', dayOfMonth: 15 } },
  ],
  [
    { at, monthly: 'second-tue' },
    { recurrence: 1, occurrence: { weekIndex: 'Second', weekday: 'Tuesday' } },
  ],
  [
    { at, start: '2099-01-31 06:00+02:00', end: '2099-03-01' },
    { startDateTime: '2099-01-31T04:00:00Z', endDateTime: '2099-03-01T00:00:00' },
  ],
  [{ every: '30 minutes' }, { interval: 30 }],
  [{ at: ['6am', '6:30 PM'] }, { times: ['06:00', '18:30'] }],
  [{ at, start: '2099-01-02 6am +0100' }, { startDateTime: '2099-01-02T05:00:00Z' }],
])('reads %o', (flags, configuration) => {
  expect(scheduleFrom(flags)).toMatchObject({ enabled: true, configuration });
});

it.each<[ScheduleFlags, string]>([
  [{}, 'Say when'],
  [{ every: '30' }, 'with a unit'],
  [{ every: '90s' }, 'whole minutes'],
  [{ every: '0m' }, 'from 1 to 5270400'],
  [{ weekly: ['mon'] }, '--at'],
  [{ at, weekly: ['t'] }, 'not a day of the week'],
  [{ at: ['25:00'] }, 'time of day'],
  [{ at, monthly: '32' }, 'from 1 to 31'],
  [{ at, monthly: 'last-friday' }, 'first-monday'],
  [{ at, months: '2' }, '--monthly'],
  [{ at, start: 'tomorrow' }, '--start: Expected a date'],
  [{ at, start: '2099-02-30T00:00+02:00' }, 'does not exist'],
  [{ at, start: '2099-01-02', end: '2099-01-01' }, 'must be later'],
])('refuses %o', (flags, says) => {
  expect(() => scheduleFrom(flags)).toThrow(says);
});

it('lays an update over the current schedule', () => {
  const current = { id: 'a', ...scheduleFrom({ at, monthly: 'first-fri', months: '2', disable: true }) };
  const { id, ...unchanged } = current;
  expect(scheduleFrom({ enable: true }, current)).toEqual({ ...unchanged, enabled: true });
  expect(scheduleFrom({ daily: true }, current)).toMatchObject({ enabled: false, configuration: { times: at } });
  expect(scheduleFrom({ every: '5m' }, current).configuration).not.toHaveProperty('times');
});

it('doubts a start that may be meant in a zone ahead of UTC', () => {
  const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(0, 19);
  const passed = (start?: string, timeZone?: string) => startHasPassed(scheduleFrom({ at, start, timeZone }));
  expect([passed(), passed(inHours(2)), passed(inHours(-2))]).toEqual(['no', 'no', 'yes']);
  const tokyo = [15, 2, -15].map((hours) => passed(inHours(hours), 'Tokyo Standard Time'));
  expect(tokyo).toEqual(['no', 'maybe', 'yes']);
});
