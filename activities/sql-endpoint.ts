import type { CallResult } from '../engine/call/call-result.js';
import type { Job } from '../engine/job/job.js';
import type { ResolvedStep } from '../engine/job/resolved-step.js';
import type { Item } from '../engine/plan/item.js';
import type { QualityJudgement } from '../engine/plan/quality.js';
import type { Sync } from '../engine/step/sync-phase.js';
import { formatDuration } from '../engine/text/duration.js';
import { someOf } from '../engine/text/text.js';
import type { FabricClient } from '../fabric/index.js';
import { type CallOptions, FabricError } from '../fabric/index.js';
import { METRICS_TABLE } from '../fabric/sql/history.js';
import { readEvidence } from '../fabric/sql/metrics.js';
import { SQL_SCOPE, type SqlConnector, SqlError, type SqlTarget } from '../fabric/sql/session.js';
import { toJobFailure } from '../freshness/job-failure.js';
import { judgeQuality } from '../freshness/judge-quality.js';
import { isSameTable, judgeSync, type StepTables } from '../freshness/judge-sync.js';
import { callFabric, withHeartbeats } from './call-fabric.js';

export interface SqlEndpointActivities {
  /** Fabric is given `timeoutMs` to sync, and may hold the call for that long. */
  mlvchainStartSync(item: Item, step?: ResolvedStep, timeoutMs?: number): Promise<CallResult<Sync>>;
  mlvchainGetSync(item: Item, operationId: string, step?: ResolvedStep): Promise<CallResult<Sync>>;
  /** `unsynced` names the tables that the last sync left behind. */
  mlvchainCheckQuality(step: ResolvedStep, job: Job, unsynced?: string[]): Promise<CallResult<QualityJudgement>>;
}

export function sqlEndpointActivities(fabric: FabricClient, connect: SqlConnector): SqlEndpointActivities {
  async function endpointOf(item: Item, call: CallOptions): Promise<{ id: string } & Omit<SqlTarget, 'token'>> {
    const { displayName, sqlEndpoint } = await fabric.items.getLakehouse(item, call);
    if (sqlEndpoint) return { ...sqlEndpoint, database: displayName };
    const message = 'The lakehouse has no SQL analytics endpoint yet. Wait until Fabric has provisioned it';
    throw new FabricError({ kind: 'refused', code: 'NoSqlEndpoint', message, sent: false });
  }

  async function selectedViews({ item, scope }: ResolvedStep, call: CallOptions): Promise<string[] | undefined> {
    const definitionId = scope.definitionId ?? scope.wanted?.basedOn;
    const saved = definitionId
      ? (await fabric.definitions.get(item, definitionId, call)).currentLakehouseExecutionContext
      : undefined;
    return saved?.mode === 'Selected' ? saved.selectedMlvs : scope.wanted?.views;
  }

  async function tablesOf(step: ResolvedStep | undefined, call: CallOptions): Promise<StepTables> {
    const gateTables = step?.quality ? [METRICS_TABLE, ...Object.keys(step.quality.unique ?? {})] : [];
    return { views: step && (await selectedViews(step, call)), gateTables };
  }

  async function startSync(
    item: Item,
    step: ResolvedStep | undefined,
    call: CallOptions & { timeoutMs?: number },
  ): Promise<{ value: Sync; retryAfterMs?: number }> {
    // Read first: a failure after the sync would waste it.
    const own = await tablesOf(step, call);
    const { id } = await endpointOf(item, call);
    try {
      const started = await fabric.sqlEndpoints.sync({ workspaceId: item.workspaceId, itemId: id }, call);
      if ('tables' in started) return { value: judgeSync(started.tables, own) };
      return { value: { status: 'running', operationId: started.operationId }, retryAfterMs: started.retryAfterMs };
    } catch (error) {
      const heldToTheEnd = error instanceof FabricError && error.code === 'Timeout' && error.status === undefined;
      if (!heldToTheEnd || !call.timeoutMs) throw error;
      const message = `The sync had not ended after ${formatDuration(call.timeoutMs)}.`;
      return { value: { status: 'failed', failure: toJobFailure({ code: 'Timeout', message }) } };
    }
  }

  async function checkQuality(
    step: ResolvedStep,
    job: Job,
    unsynced: string[],
    call: CallOptions,
  ): Promise<QualityJudgement> {
    const { item, quality: gate = {} } = step;
    const { host, certificate, database } = await endpointOf(item, call);
    const views = await selectedViews(step, call);
    const token = await fabric.token(SQL_SCOPE, call);
    const session = await connect({ host, certificate, database, token, signal: call.signal });
    try {
      const times = { startedAt: job.startedAt ?? '', endedAt: job.endedAt ?? '' };
      const evidence = await readEvidence(session, { lakehouse: database, job: times, views, unique: gate.unique });
      const judgement = judgeQuality({ gate, evidence, views });
      // Only the metrics tell which views a whole lakehouse has, so the sync could not judge them.
      const behind = views
        ? []
        : unsynced.filter((table) => evidence.views.some(({ view }) => isSameTable(table, view)));
      if (judgement.verdict !== 'passed' || behind.length === 0) return judgement;
      const message = `The job refreshed ${someOf(behind)}, which did not sync to the SQL endpoint.`;
      return { ...judgement, verdict: 'notSynced', message };
    } finally {
      await session.close();
    }
  }

  return {
    mlvchainStartSync: (item, step, timeoutMs) =>
      callFabric((call) => withHeartbeats(call, (longCall) => startSync(item, step, { ...longCall, timeoutMs }))),

    mlvchainGetSync: ({ workspaceId }, operationId, step) =>
      callFabric<Sync>(async (call) => {
        const sync = await fabric.sqlEndpoints.getSync(operationId, { ...call, workspaceId, priority: 'poll' });
        if (sync.status === 'running')
          return { value: { status: 'running', operationId }, retryAfterMs: sync.retryAfterMs };
        if (sync.status === 'failed') return { value: { status: 'failed', failure: toJobFailure(sync.failure) } };
        return { value: judgeSync(sync.tables, await tablesOf(step, call)) };
      }),

    mlvchainCheckQuality: (step, job, unsynced = []) =>
      callFabric<QualityJudgement>(async (call) => {
        try {
          // A key check scans its view, so this may be long.
          return { value: await withHeartbeats(call, (longCall) => checkQuality(step, job, unsynced, longCall)) };
        } catch (error) {
          if (!(error instanceof SqlError)) throw error;
          return { value: judgementOf(error) };
        }
      }),
  };
}

function judgementOf({ permanent, unreachable, address, message }: SqlError): QualityJudgement {
  if (permanent) return { verdict: 'unreadable', message, refreshes: [] };
  const failed = unreachable ? 'network' : 'login';
  return { verdict: 'notSynced', message, refreshes: [], connection: address ? { failed, address } : undefined };
}
