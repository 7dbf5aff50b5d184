// Whether the tenant has the views that the export has.
import type { ResolvedStep } from '../../../engine/job/resolved-step.js';
import type { Item } from '../../../engine/plan/item.js';
import { counted, someOf } from '../../../engine/text/text.js';
import type { FabricClient } from '../../../fabric/index.js';
import { existingTables } from '../../../tenant/existing-tables.js';
import { ExitCode } from '../../exit.js';
import { FabricCallError, retryThrottled } from '../../fabric/access.js';
import { MAX_TABLES, readLakehouseTables } from '../../fabric/lakehouse-tables.js';
import type { ChainToCheck } from './chains.js';
import { type Check, ok, warning } from './check.js';

const SUBJECT = 'drift';
const NAMED = 10;

export async function checkDrift(
  fabric: FabricClient,
  { chain, exported }: ChainToCheck,
  steps: ReadonlyMap<string, ResolvedStep>,
): Promise<Check[]> {
  const lakehouses = new Map<string, { item: Item; views: string[] }>();
  for (const [name, { item }] of steps) {
    const step = chain.steps[name];
    if (!step || !('lakehouse' in step) || !step.derived) continue;
    const views = [...(lakehouses.get(item.itemId)?.views ?? []), ...Object.keys(step.derived)];
    lakehouses.set(item.itemId, { item, views });
  }
  const checks: Check[] = [];
  for (const { item, views } of lakehouses.values()) {
    try {
      for await (const check of compare(fabric, item, views, exported)) checks.push(check);
    } catch (error) {
      if (!(error instanceof FabricCallError)) throw error;
      checks.push(warning(SUBJECT, `${item.name} could not be compared with the export. ${error.message}`));
    }
  }
  return checks;
}

/** What is missing comes first, since finding the rest needs more permissions. */
async function* compare(
  fabric: FabricClient,
  item: Item,
  views: readonly string[],
  exported: ReadonlySet<string>,
): AsyncGenerator<Check> {
  const existing = await retryThrottled(() => existingTables(fabric, item, views, {}));
  const missing = views.filter((view) => !existing.has(view));
  if (missing.length > 0) {
    const message =
      `${item.name} lacks ${counted(missing.length, 'view')} of the export: ${someOf(missing, NAMED)}. ` +
      'A job that selects such a view fails. Run the notebook that creates it, or take it out of the export.';
    yield { result: 'failed', subject: SUBJECT, message, exitCode: ExitCode.badInput };
  }

  const shortcuts = (await retryThrottled(() => fabric.shortcuts.list(item))).map(({ path }) => path);
  const { tables, complete } = await readLakehouseTables(fabric, item, shortcuts);
  const shown = tables.filter(({ view }) => view).map(({ schema, table }) => `${schema}.${table}`.toLowerCase());
  const own = new Set(views);
  const extra = shown.filter((view) => !own.has(view) && !exported.has(`${item.name.toLowerCase()}.${view}`));
  if (extra.length > 0) {
    yield warning(
      SUBJECT,
      `${item.name} has ${counted(extra.length, 'view')} that the export lacks: ${someOf(extra, NAMED)}. ` +
        'No derived step refreshes such a view. Commit the notebook that creates it, or drop it.',
    );
  }
  if (missing.length + extra.length > 0) return;
  const rest = complete ? 'OneLake shows no other' : `its first ${MAX_TABLES} tables hold no other`;
  const others = shown.length === 0 ? "OneLake shows no view's metadata, so there may be more" : rest;
  yield ok(SUBJECT, `${item.name} has the export's ${counted(views.length, 'view')}, and ${others}`);
}
