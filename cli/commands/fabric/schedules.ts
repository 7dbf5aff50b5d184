import { WINDOWS_ZONES } from '../../../chain/windows-zones.js';
import { zoneProblem } from '../../../chain/zone-names.js';
import { knownZone } from '../../../chain/zones.js';
import { isId } from '../../../engine/plan/names.js';
import type { Definition, Schedule, ScheduleInput } from '../../../fabric/index.js';
import { CliError, ExitCode } from '../../exit.js';
import { pick, retryThrottled } from '../../fabric/access.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { definitionName, describeTiming, scheduleFields } from '../../render/schedule-text.js';
import { added, change, confirm, createOnce } from './changes.js';
import {
  type Flags,
  listDefinitions,
  type OpenLakehouse,
  openLakehouse,
  pickDefinition,
  printMany,
  printOne,
} from './lakehouse.js';
import { type ScheduleFlags, scheduleFrom, startHasPassed } from './schedule-flags.js';

const MOST_SCHEDULES = 20;

export async function list(wanted: string, flags: Flags): Promise<void> {
  const open = await openLakehouse(wanted, flags);
  const definitions = await listDefinitions(open);
  printMany(flags, await listSchedules(open), {
    columns: ['Id', 'Enabled', 'When', 'Start', 'End', 'Refreshes'],
    fields: (schedule) => scheduleFields(schedule, definitions),
    none: `Lakehouse "${open.lakehouse.name}" has no schedules.`,
  });
}

export async function get(wanted: string, which: string, flags: Flags): Promise<void> {
  const open = await openLakehouse(wanted, flags);
  const definitions = await listDefinitions(open);
  const schedule = await findSchedule(open, which, definitions);
  printOne(flags, schedule, scheduleFields(schedule, definitions));
}

export async function create(wanted: string, flags: ScheduleFlags): Promise<void> {
  const timing = scheduleFrom(flags);
  const open = await openLakehouse(wanted, flags);
  const { fabric, lakehouse } = open;
  const definitions = await listDefinitions(open);
  const definition = flags.definition === undefined ? undefined : pickDefinition(open, flags.definition, definitions);
  const input = { ...timing, executionData: definition && { mlvExecutionDefinitionId: definition.id } };
  const before = await listSchedules(open);
  if (before.length >= MOST_SCHEDULES) {
    const message = `"${lakehouse.name}" has ${before.length} schedules, and Fabric allows no more. Delete one first.`;
    throw new CliError(message, ExitCode.failed);
  }
  const isAlike = (schedule: Schedule): boolean =>
    schedule.executionData?.mlvExecutionDefinitionId === definition?.id &&
    describeTiming(schedule) === describeTiming(input);
  const twins = before.filter(isAlike).map(({ id }) => `Schedule ${id} already has this timing and these views.`);
  warnOfTimeZone(flags);
  await confirm([...twins, ...earlyRun(input, 'will')], flags);
  const schedule = await createOnce({
    noun: 'schedule',
    create: () => fabric.schedules.create(lakehouse, input),
    findNew: async () => added(before, await fabric.schedules.list(lakehouse)).filter(isAlike),
  });
  printOne(flags, schedule, scheduleFields(schedule, definitions));
}

export async function update(wanted: string, which: string, flags: ScheduleFlags): Promise<void> {
  const { workspace, json, yes, ...changes } = flags;
  if (Object.keys(changes).length === 0) {
    throw new CliError('Say what to change, such as --at or --disable. --help lists the choices.');
  }
  const open = await openLakehouse(wanted, flags);
  const definitions = await listDefinitions(open);
  const current = await findSchedule(open, which, definitions);
  const kept = flags.allViews ? undefined : current.executionData?.mlvExecutionDefinitionId;
  const definitionId = flags.definition === undefined ? kept : pickDefinition(open, flags.definition, definitions).id;
  // Sent even when empty: whether leaving it out clears it is not documented.
  const input = { ...scheduleFrom(flags, current), executionData: { mlvExecutionDefinitionId: definitionId } };
  printStderr(
    'Fabric replaces the whole schedule, so what you left out is sent again as it is now.',
    'This identity becomes the owner of the schedule.',
  );
  warnOfTimeZone(flags);
  await confirm(earlyRun(input, 'may'), flags);
  const schedule = await change(() => open.fabric.schedules.update(open.lakehouse, current.id, input));
  printOne(flags, schedule, scheduleFields(schedule, definitions));
  if (flags.allViews && schedule.executionData?.mlvExecutionDefinitionId) {
    throw new CliError('Fabric kept the definition. Delete the schedule, and create it without one.', ExitCode.failed);
  }
}

export async function remove(wanted: string, which: string, flags: Flags): Promise<void> {
  const open = await openLakehouse(wanted, flags);
  const schedule = await findSchedule(open, which, await listDefinitions(open));
  const { id } = schedule;
  await confirm([`This deletes schedule ${id}, ${describeTiming(schedule)}, from "${open.lakehouse.name}".`], flags);
  await change(() => open.fabric.schedules.delete(open.lakehouse, id));
  if (flags.json) printJson({ id, deleted: true });
  else print(`Deleted schedule ${id}.`);
}

function listSchedules({ fabric, lakehouse }: OpenLakehouse): Promise<Schedule[]> {
  return retryThrottled(() => fabric.schedules.list(lakehouse));
}

// A schedule has no name of its own, so it goes by that of its definition.
async function findSchedule(open: OpenLakehouse, wanted: string, definitions: Definition[]): Promise<Schedule> {
  const { fabric, lakehouse } = open;
  if (isId(wanted)) return retryThrottled(() => fabric.schedules.get(lakehouse, wanted.toLowerCase()));
  const named = (await listSchedules(open)).map((schedule) => ({
    id: schedule.id,
    displayName: definitionName(schedule, definitions) ?? schedule.id,
    schedule,
  }));
  return pick(wanted, named, 'schedule', `in lakehouse "${lakehouse.name}"`).schedule;
}

/** `certainty` is "may" for an update, where Fabric does not document whether it fires again. */
function earlyRun(input: ScheduleInput, certainty: 'will' | 'may'): string[] {
  const passed = startHasPassed(input);
  if (!input.enabled || passed === 'no') return [];
  const { startDateTime, localTimeZoneId } = input.configuration;
  const when = passed === 'yes' ? 'is in the past' : `may have passed in ${localTimeZoneId}`;
  const verb = passed === 'yes' ? certainty : 'may';
  return [`The start, ${startDateTime}, ${when}, so Fabric ${verb} refresh at once. A later --start avoids that.`];
}

function warnOfTimeZone({ timeZone }: ScheduleFlags): void {
  if (timeZone === undefined || timeZone === 'UTC' || Object.hasOwn(WINDOWS_ZONES, timeZone)) return;
  const zone = zoneProblem(timeZone) ? undefined : knownZone(timeZone);
  const [meant = 'W. Europe Standard Time'] =
    Object.entries(WINDOWS_ZONES).find(([, iana]) => zone !== undefined && knownZone(iana) === zone) ?? [];
  printStderr(`Fabric documents only Windows time zone ids, such as "${meant}", and may refuse "${timeZone}".`);
}
