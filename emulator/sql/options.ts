import { z } from 'zod';
import { failure } from '../failure.js';

const name = z.string().min(1);
const count = z.int().nonnegative();

export const METRICS_COLUMNS = [
  'Namespace',
  'MLVName',
  'RefreshTimestamp',
  'RefreshPolicy',
  'TotalRowsProcessed',
  'TotalRowsDropped',
  'ViolationsPerConstraint',
] as const;

/** The keys of a lakehouse that say what its SQL endpoint shows. */
export const sqlContents = z.strictObject({
  /** Each is `schema.view`, or a bare name in `dbo`. Without any, there is one: `dbo.example`. */
  views: z
    .array(
      z.union([name.transform((name) => ({ name, columns: [] })), z.strictObject({ name, columns: z.array(name) })]),
    )
    .default([]),
  /** Every login to the SQL endpoint fails, as for an identity without access. */
  refuseSqlLogin: z.boolean().default(false),
  /** Added to each `RefreshTimestamp`, as if it were not UTC. */
  metricsOffsetMs: z.number().default(0),
  /** Columns that the metrics table lacks. */
  metricsWithout: z.array(z.enum(METRICS_COLUMNS)).default([]),
});
export type SqlContents = z.output<typeof sqlContents>;

/** What a refresh does to one view, or without `name` to each that it covers. */
export const viewPlan = z.strictObject({
  name: name.optional(),
  /** By default a view's first refresh is full, and a later one incremental. A `Full` definition overrides it. */
  policy: z.enum(['full', 'incremental']).optional(),
  /** The view fails, and the job with it. The views that read it are skipped, and the others are refreshed. */
  fail: failure.optional(),
  /** Default 1,000,000. It includes the dropped rows. */
  processed: count.optional(),
  dropped: count.optional(),
  /** Rows by constraint. By default one constraint accounts for all that were dropped. */
  violations: z.record(name, count).optional(),
  /** Two rows are alike in every column, until the view is next refreshed. */
  repeatKey: z.boolean().optional(),
  /** One row is null in every column, until the view is next refreshed. */
  nullKey: z.boolean().optional(),
  /** Fabric finds nothing to do, and the view keeps its rows. */
  noRefresh: z.boolean().optional(),
  /** The refresh writes no row to the metrics table. */
  noMetrics: z.boolean().optional(),
});
export type ViewPlan = z.input<typeof viewPlan>;
