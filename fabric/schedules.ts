import { z } from 'zod';
import { id, optional } from './fields.js';
import { type ItemRef, itemRoute, route } from './routes.js';
import { checkSchedule, type ScheduleInput } from './schedule-input.js';
import type { CallOptions, Service } from './service.js';

const text = optional(z.string());
const texts = optional(z.array(z.string()));
const count = optional(z.number());

const schedule = z.looseObject({
  id,
  enabled: z.boolean(),
  createdDateTime: text,
  configuration: optional(
    z.looseObject({
      type: z.string(),
      startDateTime: text,
      endDateTime: text,
      localTimeZoneId: text,
      interval: count,
      times: texts,
      weekdays: texts,
      recurrence: count,
      occurrence: optional(
        z.looseObject({ occurrenceType: z.string(), dayOfMonth: count, weekIndex: text, weekday: text }),
      ),
    }),
  ),
  executionData: optional(z.looseObject({ mlvExecutionDefinitionId: optional(id) })),
  owner: optional(z.looseObject({ id: z.string(), type: text })),
});

/** As Fabric wrote it, times included: one without a `Z` may be meant in `localTimeZoneId`. */
export type Schedule = z.output<typeof schedule>;

const SCHEDULES = '/jobs/RefreshMaterializedLakeViews/schedules';

/** Fabric's own schedules for refreshing the views of a lakehouse. The swagger has reads only under `items`. */
export class Schedules {
  readonly #fabric: Service;

  constructor(fabric: Service) {
    this.#fabric = fabric;
  }

  async list(ref: ItemRef, options?: CallOptions): Promise<Schedule[]> {
    return (await this.#fabric.list(itemRoute(ref) + SCHEDULES, schedule, options)).entries;
  }

  async get(ref: ItemRef, scheduleId: string, options?: CallOptions): Promise<Schedule> {
    return this.#fabric.get(itemRoute(ref) + SCHEDULES + route`/${scheduleId}`, schedule, options);
  }

  /** A start time in the past fires a run at once. Not idempotent: after an `unavailable` error, list first. */
  async create(ref: ItemRef, input: ScheduleInput, options?: CallOptions): Promise<Schedule> {
    const path = itemRoute(ref, 'lakehouses') + SCHEDULES;
    return (await this.#fabric.send({ method: 'POST', path, body: checkSchedule(input) }, options)).read(schedule);
  }

  /** Replaces the whole schedule, so give `executionData` again to keep it. */
  async update(ref: ItemRef, scheduleId: string, input: ScheduleInput, options?: CallOptions): Promise<Schedule> {
    const path = itemRoute(ref, 'lakehouses') + SCHEDULES + route`/${scheduleId}`;
    return (await this.#fabric.send({ method: 'PATCH', path, body: checkSchedule(input) }, options)).read(schedule);
  }

  async delete(ref: ItemRef, scheduleId: string, options?: CallOptions): Promise<void> {
    const path = itemRoute(ref, 'lakehouses') + SCHEDULES + route`/${scheduleId}`;
    await this.#fabric.send({ method: 'DELETE', path }, options);
  }
}
