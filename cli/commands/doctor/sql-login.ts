import type { ResolvedStep } from '../../../engine/job/resolved-step.js';
import type { FabricClient } from '../../../fabric/index.js';
import { listTables, tablesNamed } from '../../../fabric/sql/catalog.js';
import { METRICS_TABLE, readHistory } from '../../../fabric/sql/history.js';
import { findKey } from '../../../fabric/sql/keys.js';
import { SQL_SCOPE, SqlError, type SqlSession } from '../../../fabric/sql/session.js';
import { tediousConnector } from '../../../fabric/sql/tedious.js';
import { CliError, ExitCode } from '../../exit.js';
import { retryThrottled } from '../../fabric/access.js';
import { type Check, ok, warning } from './check.js';

const connect = tediousConnector({ queryTimeoutMs: 60_000 });

/** The result logs in as a step's gate would. It scans no view. */
export function sqlLoginChecker(fabric: FabricClient): (step: ResolvedStep) => Promise<Check[]> {
  // A firewall costs 30 s a login, and a workspace's lakehouses share one host.
  const unreachable = new Map<string, CliError>();
  return async (step) => {
    const { displayName: database, sqlEndpoint } = await retryThrottled(() => fabric.items.getLakehouse(step.item));
    if (!sqlEndpoint)
      return [warning(step.name, 'The lakehouse has no SQL analytics endpoint yet for the gate to read.')];
    const earlier = unreachable.get(sqlEndpoint.host);
    if (earlier) throw earlier;
    const token = await retryThrottled(() => fabric.token(SQL_SCOPE));
    try {
      const session = await connect({ ...sqlEndpoint, database, token });
      const gaps = await gapsIn(session, database, step).finally(session.close);
      const login = ok(step.name, `the gate can log in to the SQL endpoint ${sqlEndpoint.host}`);
      return [login, ...gaps.map((message) => warning(step.name, message))];
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      const failure = new CliError(error.message, error.unreachable ? ExitCode.unreachable : ExitCode.failed);
      if (error.unreachable) unreachable.set(sqlEndpoint.host, failure);
      throw failure;
    }
  };
}

/** Warnings, since a view's first refresh may yet fill them. */
async function gapsIn(session: SqlSession, lakehouse: string, { gates = [] }: ResolvedStep): Promise<string[]> {
  const tables = await listTables(session);
  const gaps: string[] = [];
  if (tablesNamed(METRICS_TABLE, tables).length > 0) await readHistory(session, { lakehouse, tables });
  else
    gaps.push(`There is no ${METRICS_TABLE} yet. If a view has been refreshed, check that this identity may read it.`);
  for (const [view, columns] of gates.flatMap(({ quality }) => Object.entries(quality.unique ?? {}))) {
    const key = await findKey(session, tables, { view, columns: [...columns] });
    if ('problem' in key) gaps.push(`The gate could not check the key of ${view}. ${key.problem}`);
  }
  return gaps;
}
