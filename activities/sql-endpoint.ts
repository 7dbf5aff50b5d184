import type { CallResult } from '../engine/call/call-result.js';
import type { Job } from '../engine/job/job.js';
import { finalStatusOf } from '../engine/job/job.js';
import type { ResolvedStep } from '../engine/job/resolved-step.js';
import type { Item } from '../engine/plan/item.js';
import type { QualityJudgement } from '../engine/plan/quality.js';
import { viewName } from '../engine/plan/view-sets.js';
import * as replay from '../engine/replay/queues.js';
import type { Sync } from '../engine/step/sync-phase.js';
import { formatDuration, isoTime } from '../engine/text/duration.js';
import { someOf } from '../engine/text/text.js';
import type { FabricClient } from '../fabric/index.js';
import { type CallOptions, FabricError } from '../fabric/index.js';
import { METRICS_TABLE } from '../fabric/sql/history.js';
import { readEvidence } from '../fabric/sql/metrics.js';
import { SQL_SCOPE, type SqlConnector, SqlError, type SqlTarget } from '../fabric/sql/session.js';
import { toJobFailure } from '../freshness/job-failure.js';
import { judgeJob, unjudgedSince } from '../freshness/judge-job.js';
import { isSameTable, judgeSync, type StepTables } from '../freshness/judge-sync.js';
import { addGatedLakehouse } from '../runs/holds.js';
import { addToRecord, readRecord } from '../runs/records.js';
import { callFabric, withHeartbeats } from './call-fabric.js';
import { context } from './context.js';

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

  async function selectedViews({ item, scope, views }: ResolvedStep, call: CallOptions): Promise<string[] | undefined> {
    const definitionId = scope.definitionId ?? scope.wanted?.basedOn;
    const saved = definitionId
      ? (await fabric.definitions.get(item, definitionId, call)).currentLakehouseExecutionContext
      : undefined;
    return saved?.mode === 'Selected' ? saved.selectedMlvs : (scope.wanted?.views ?? views);
  }

  async function tablesOf(step: ResolvedStep | undefined, call: CallOptions): Promise<StepTables> {
    const gates = step && replay.upgradeGates(step).gates;
    const gateTables = gates
      ? [METRICS_TABLE, ...gates.flatMap(({ quality }) => Object.keys(quality.unique ?? {}))]
      : [];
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
    const { item, gates = [] } = replay.upgradeGates(step);
    const { host, certificate, database } = await endpointOf(item, call);
    const views = await selectedViews(step, call);
    const record = await readRecord(context(), item.itemId);
    const completed = finalStatusOf(job) === 'completed';
    const gated = { item, jobId: job.id, views: views?.map(viewName), gates, completed };
    const token = await fabric.token(SQL_SCOPE, call);
    const session = await connect({ host, certificate, database, token, signal: call.signal });
    try {
      // Of a job whose end was not seen, only our own time is known.
      const at = isoTime(record.jobs?.find((some) => some.job.id === job.id)?.at ?? Date.now());
      const { startedAt = completed ? '' : at, endedAt = completed ? '' : startedAt } = job;
      const evidence = await readEvidence(session, {
        lakehouse: database,
        job: { startedAt, endedAt },
        views,
        unique: gates.map(({ quality }) => quality.unique ?? {}),
        since: unjudgedSince(record, gated),
        incomplete: !completed,
      });
      const { judgement, entry } = judgeJob(gated, evidence, record);
      // Only the metrics tell which views a whole lakehouse has, so the sync could not judge them.
      const behind = views
        ? []
        : unsynced.filter((table) => evidence.views.some(({ view }) => isSameTable(table, view)));
      const isBehind = judgement.verdict === 'passed' && behind.length > 0;
      if (gates.some(({ holds }) => holds))
        await addToRecord(context(), item.itemId, isBehind ? { ...entry, jobs: [] } : entry);
      if (judgement.breachedAt) await addGatedLakehouse(context(), item);
      if (!isBehind) return judgement;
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
