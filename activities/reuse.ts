import type { ReuseDecision } from '../engine/job/reuse/decide.js';
import type { Evidence } from '../engine/job/reuse/rules.js';
import type { TableCursor, TableReading, TableRef } from '../engine/plan/table-version.js';
import type { ViewChoice } from '../engine/step/views-phase.js';
import type { FabricClient } from '../fabric/index.js';
import type { DerivedStep, StepProgressSoFar } from '../freshness/choose-views.js';
import type { ReuseAccess, ReusingStep } from '../planning/evidence.js';
import { decideNow, readEvidence } from '../planning/evidence.js';
import { readViews } from '../planning/read-views.js';
import { readTable } from '../tenant/table-versions.js';
import { withHeartbeats, withinActivity } from './call-fabric.js';
import { context } from './context.js';

export interface ReuseActivities {
  mlvchainReadEvidence(step: ReusingStep): Promise<Evidence>;
  mlvchainPreviewReuse(step: ReusingStep): Promise<ReuseDecision>;
  mlvchainChooseViews(step: DerivedStep, soFar: StepProgressSoFar, preview?: boolean): Promise<ViewChoice>;
  /** With the time of its last data. */
  mlvchainReadTable(ref: TableRef, since?: TableCursor): Promise<TableReading>;
}

export function reuseActivities(fabric: FabricClient): ReuseActivities {
  const withTemporal = (): ReuseAccess => ({ fabric, ...context() });
  return {
    mlvchainReadEvidence: (step) => readEvidence(withTemporal(), step, withinActivity()),
    mlvchainPreviewReuse: (step) => decideNow(withTemporal(), step, withinActivity()),
    mlvchainChooseViews: (step, soFar, preview) =>
      withHeartbeats(withinActivity(), (call) => readViews(withTemporal(), step, soFar, call, preview)),
    mlvchainReadTable: (ref, since) => readTable(fabric, ref, since, { needDataTime: true }, withinActivity()),
  };
}
