import { z } from 'zod';
import { failure } from './failure.js';
import { sqlContents, viewPlan } from './sql/options.js';

const id = z.guid().toLowerCase();
const name = z.string().min(1);
const ms = z.number().nonnegative();
const msOrForever = z.union([ms, z.literal(Number.POSITIVE_INFINITY)]);
const overlap = z.enum(['Deduped', 'Cancelled', 'MLV_REFRESH_CONFLICT', 'Completed']);

/** A list in which a bare name stands for `{ name }`. */
function named<Shape extends z.ZodRawShape>(shape: Shape) {
  const full = z.strictObject({ name, id: id.optional(), ...shape });
  const expand = (entry: string | z.input<typeof full>): unknown =>
    typeof entry === 'string' ? { name: entry } : entry;
  return z.array(z.preprocess(expand, full)).default([]);
}

export const tableOptions = z.strictObject({
  /** `schema.table`, or a table of `dbo`. */
  name,
  /** A refresh that covers it writes a commit. */
  view: z.boolean().default(false),
  /** With these, OneLake shows a view's metadata. Each is `[[workspace.]lakehouse.]schema.table`. */
  reads: z.array(name).optional(),
  /** The SELECT in that metadata. */
  query: name.optional(),
  /** How long ago its first commit was written. */
  ageMs: ms.default(0),
});
export type TableInput = z.input<typeof tableOptions>;
export type TableOptions = z.output<typeof tableOptions>;

const lakeContents = z.strictObject({
  /** What OneLake holds, and what a SQL endpoint sync reports on. A bare name is a table that is no view. */
  tables: z
    .array(
      z.preprocess((entry: string | TableInput) => (typeof entry === 'string' ? { name: entry } : entry), tableOptions),
    )
    .default([]),
  /** Each shows another lakehouse's table under `name`. The workspace and the table's name default to its own. */
  shortcuts: z
    .array(z.strictObject({ name, lakehouse: name, workspace: name.optional(), table: name.optional() }))
    .default([]),
  /** Without schemas, the tables of `dbo` lie directly in `Tables`. */
  schemas: z.boolean().default(true),
});
export type LakeContents = z.output<typeof lakeContents>;

export const workspaceContents = z.strictObject({
  id: id.optional(),
  /** The caller's role. It decides only whether a list of workspaces by role has this one. */
  role: z.enum(['Admin', 'Member', 'Contributor', 'Viewer']).default('Contributor'),
  /** On Power BI's shared (Pro) capacity, which has no enhanced refresh and eight refreshes a day. */
  sharedCapacity: z.boolean().default(false),
  /** The name of one of `capacities`. */
  capacity: name.default('default'),
  /** Refuses a call unless its `Host` header is the workspace's own. */
  privateLink: z.boolean().default(false),
  lakehouses: named({
    /** Execution definitions that exist from the start. Each covers the whole lakehouse. */
    definitions: named({ extendedLineage: z.boolean().default(false) }),
    ...lakeContents.shape,
    ...sqlContents.shape,
  }),
  notebooks: named({}),
  pipelines: named({}),
  semanticModels: named({}),
  environments: named({}),
});
export type WorkspaceContents = z.input<typeof workspaceContents>;

export const emulatorOptions = z.strictObject({
  /** 0 takes any free port. */
  port: z.int().min(0).max(65_535).default(0),
  host: name.default('127.0.0.1'),
  workspaces: z.record(name, workspaceContents).default({}),
  /** By name. `default` is always there. A Spark job that starts past `maxSparkJobs` fails. */
  capacities: z
    .record(name, z.strictObject({ id: id.optional(), maxSparkJobs: z.int().positive().optional() }))
    .default({}),
  /** How long a job stays `InProgress`, and how long a sync takes. */
  jobMs: msOrForever.default(200),
  /** How long a job stays `NotStarted`. */
  queueMs: msOrForever.default(0),
  /** How long a job goes on after it was asked to cancel. */
  cancelMs: msOrForever.default(0),
  /** `Retry-After` on Fabric's 202s. The real service sends 60. */
  retryAfterSeconds: z.int().nonnegative().default(1),
  /** `Retry-After` on a poll of something unfinished. Without it, polls carry none. */
  pollRetryAfterSeconds: z.int().nonnegative().optional(),
  pageSize: z.int().positive().default(100),
  /** Fabric calls allowed in any 60 seconds. Without it, there is no limit. */
  requestsPerMinute: z.int().positive().optional(),
  /** Added to the `Date` header and to every timestamp that is sent. */
  clockOffsetMs: z.number().default(0),
  /** How long a new job stays out of the job list. */
  listLagMs: ms.default(0),
  /** Added to a job's start time once it has left the queue. */
  startTimeShiftMs: z.number().default(0),
  /** A refresh that is started during another runs too, and `overlap` has no effect. */
  concurrentRefreshes: z.boolean().default(false),
  /** How a refresh ends when it is started during another. `Completed` runs it without the views that the other has left. */
  overlap: overlap.default('Deduped'),
});
export type EmulatorOptions = z.input<typeof emulatorOptions>;
export type Settings = z.output<typeof emulatorOptions>;

export const jobPlan = z.strictObject({
  /** `Infinity` runs until `finish()` or a cancel. */
  durationMs: msOrForever.optional(),
  queueMs: msOrForever.optional(),
  cancelMs: msOrForever.optional(),
  fail: failure.optional(),
  /** Shown in place of `InProgress`. */
  status: name.optional(),
  /** A cancel stops it, yet it shows as `Completed`, as a notebook can. */
  completesOnCancel: z.boolean().optional(),
  /** The 202 of its start has no job id. */
  withoutId: z.boolean().optional(),
  /** How a refresh ends when it is started during this one. */
  overlap: overlap.optional(),
  /** For each view whose own plan gives none. */
  policy: viewPlan.shape.policy,
  /** What a lakehouse's refresh does to its views. Where two entries cover one view, the later wins. */
  views: z.array(viewPlan).optional(),
});
export type JobPlan = z.input<typeof jobPlan>;

export const jobOrigin = z.strictObject({
  invokeType: name.default('Scheduled'),
  /** The item's own kind of job, unless given. */
  jobType: name.optional(),
});
export type JobOrigin = z.input<typeof jobOrigin>;

export const durations = z.array(ms);

export const syncPlan = z.strictObject({
  durationMs: msOrForever.optional(),
  /** The sync succeeds, but reports these tables as `Failure`. */
  failedTables: z.array(name).optional(),
  /** The sync succeeds, but reports these tables as `NotRun`, with no earlier sync. */
  neverSyncedTables: z.array(name).optional(),
  /** The operation itself fails. */
  fail: failure.optional(),
  /** Answer the call with the result, and start no long-running operation. */
  immediate: z.boolean().optional(),
  /** Hold the call this long, and then answer it with the result. */
  holdMs: msOrForever.optional(),
});
export type SyncPlan = z.input<typeof syncPlan>;

/** A mistake in a test's set-up should stop it there, and not show later as behaviour that never came. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new TypeError(`Invalid ${what}:\n${z.prettifyError(result.error)}`);
}
