import { defineSearchAttributeKey } from '@temporalio/common';
import { workflowInfo } from '@temporalio/workflow';
import { triggerOf } from '../../engine/report/trigger.js';
import type { RunOrigin } from '../../engine/run/run-plan.js';
import { Memo } from '../../engine/wire-names.js';

export function origin(): RunOrigin {
  const { workflowId, typedSearchAttributes, startTime, memo, parent } = workflowInfo();
  const scheduleId = typedSearchAttributes.get(defineSearchAttributeKey('TemporalScheduledById', 'KEYWORD'));
  const trigger = triggerOf({ workflowId, memo, parentId: parent?.workflowId, scheduleId });
  return {
    trigger,
    startedAt: startTime.toISOString(),
    scheduleId,
    partial: memo?.[Memo.partial] === true || undefined,
  };
}

export function runTime(): string {
  const { typedSearchAttributes, startTime } = workflowInfo();
  const scheduledFor = typedSearchAttributes.get(defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME'));
  return (scheduledFor ?? startTime).toISOString();
}
