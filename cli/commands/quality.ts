import { Command } from 'commander';
import type { ViewRefresh } from '../../engine/plan/quality.js';
import type { LatestRefresh } from '../../fabric/sql/metrics.js';
import { SQL_SCOPE, SqlError } from '../../fabric/sql/session.js';
import { droppedPercent, grouped, percentText, violationsText } from '../../freshness/judge-quality.js';
import { CliError, ExitCode } from '../exit.js';
import { print, printJson, printStderr } from '../render/output.js';
import { table } from '../render/table.js';

export function qualityCommand(): Command {
  return new Command('quality')
    .description("Show each view's latest refresh: its policy, the rows it dropped, and why")
    .argument('<lakehouse>', "the lakehouse's name, id or URL from the portal")
    .option('-w, --workspace <workspace>', "the workspace's name or id")
    .option('--json', 'print one JSON document')
    .action(async (lakehouse: string, options: { workspace?: string; json?: boolean }) => {
      const quality = await readQuality(lakehouse, options.workspace).catch((error: unknown) => {
        if (!(error instanceof SqlError)) throw error;
        throw new CliError(error.message, error.unreachable ? ExitCode.unreachable : ExitCode.failed);
      });
      if (options.json) printJson(quality);
      else if (quality.views.length === 0) printStderr(`"${quality.lakehouse}" has no refresh metrics yet.`);
      else print(...table([HEADINGS, ...quality.views.flatMap(rowsOf)]));
    });
}

const HEADINGS = ['VIEW', 'REFRESHED (UTC)', 'POLICY', 'PROCESSED', 'DROPPED', 'VIOLATIONS'];

async function readQuality(wanted: string, workspace?: string): Promise<{ lakehouse: string; views: LatestRefresh[] }> {
  const { findLakehouse, openFabric, retryThrottled } = await import('../fabric/access.js');
  const { readLatest } = await import('../../fabric/sql/metrics.js');
  const { connectWithTedious } = await import('../../fabric/sql/tedious.js');
  const fabric = openFabric({ workspaces: undefined });
  const ref = await findLakehouse(fabric, wanted, workspace);
  const { displayName: lakehouse, sqlEndpoint } = await retryThrottled(() => fabric.items.getLakehouse(ref));
  if (!sqlEndpoint) {
    throw new CliError(`"${lakehouse}" has no SQL endpoint yet. Try again once Fabric has made it.`, ExitCode.failed);
  }
  const token = await retryThrottled(() => fabric.token(SQL_SCOPE));
  const session = await connectWithTedious({ ...sqlEndpoint, database: lakehouse, token });
  try {
    return { lakehouse, views: await readLatest(session, { lakehouse }) };
  } finally {
    await session.close();
  }
}

// After a refresh that did nothing, the counts that matter are those of the refresh that the gate would judge.
function rowsOf(latest: LatestRefresh): string[][] {
  const { lastProcessed } = latest;
  return [rowOf(latest.view, latest), ...(lastProcessed ? [rowOf('  last with rows', lastProcessed)] : [])];
}

function rowOf(label: string, refresh: ViewRefresh): string[] {
  const { refreshedAt, policy, rowsProcessed: processed, rowsDropped: dropped } = refresh;
  const shown = (count: number | null): string => (count === null ? '?' : grouped(count));
  const share = dropped && processed !== null ? ` (${percentText(droppedPercent(processed, dropped))})` : '';
  const time = refreshedAt.slice(0, 19).replace('T', ' ');
  return [label, time, policy, shown(processed), `${shown(dropped)}${share}`, violationsText(refresh)];
}
