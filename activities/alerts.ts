import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { deliver } from '../alerts/deliver.js';
import type { DeliveryOptions } from '../alerts/destinations.js';
import { type Alert, type AlertEvent, type Destination, runAlert } from '../engine/report/alert.js';
import type { RunReport } from '../engine/report/report.js';
import type { RunKey } from '../engine/report/run-label.js';
import { wellFormed } from '../engine/text/text.js';
import { InternalFailureType, WorkflowType } from '../engine/wire-names.js';
import { isRunType } from '../runs/listed-run.js';
import { type AlertedRun, alertAnswered, recordAlert, type Success } from '../runs/recovery.js';
import { context } from './context.js';

// Three tries must fit into the time that a workflow gives an alert.
const MAX_RETRY_AFTER_MS = 15_000;

export interface AlertActivities {
  mlvchainAlert(destination: Destination, alert: Alert, report?: RunReport): Promise<void>;
  /** The earlier run whose alert this success answers, if any. */
  mlvchainFindAlert(success: Success): Promise<AlertedRun | null>;
  /** For runs of the first release, which know only the webhook. */
  mlvchainNotify(event: AlertEvent, report: RunReport): Promise<void>;
}

export function alertActivities(options: DeliveryOptions): AlertActivities {
  async function mlvchainAlert(destination: Destination, given: Alert, report?: RunReport): Promise<void> {
    const { run = sender(), next } = given;
    if (isRunType(activityInfo().workflowType ?? '') && given.at !== undefined) {
      // An alert must go out even while Temporal's client fails.
      await recordAlert(context(), given, { ...run, at: given.at }, given.event === 'recovered').catch(() => {});
    }
    const alert = {
      ...given,
      run,
      next: next && options.local ? { ...next, command: `${next.command} --local` } : next,
    };
    const delivery = { alert, link: linkTo(run, options.uiUrl), report };
    const failure = await deliver(destination, delivery, options, activityInfo().startToCloseTimeoutMs * 0.9);
    if (!failure) return;
    throw ApplicationFailure.create({
      type: InternalFailureType.WebhookFailed,
      message: failure.message,
      nonRetryable: failure.final,
      nextRetryDelay: failure.retryAfterMs && Math.min(failure.retryAfterMs, MAX_RETRY_AFTER_MS),
    });
  }

  return {
    mlvchainAlert,

    mlvchainNotify(event, report) {
      const canRerun = activityInfo().workflowType === WorkflowType.chain;
      return mlvchainAlert('webhook', runAlert(event, report, sender(), canRerun), report);
    },

    mlvchainFindAlert: async (success) => (await alertAnswered(context(), success)) ?? null,
  };
}

function sender(): RunKey {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { workflowId, runId };
}

function linkTo({ workflowId, runId }: RunKey, uiUrl: string | undefined): string | undefined {
  const path = ['namespaces', activityInfo().namespace, 'workflows', wellFormed(workflowId), runId];
  return uiUrl && `${uiUrl.replace(/\/+$/, '')}/${path.map(encodeURIComponent).join('/')}`;
}
