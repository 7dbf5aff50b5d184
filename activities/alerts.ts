import { activityInfo, log } from '@temporalio/activity';
import type { News } from '../alerts/causes.js';
import type { DeliveryOptions } from '../alerts/destinations.js';
import { type AlertEvent, type AlertRoutes, runAlert } from '../engine/report/alert.js';
import type { RunReport } from '../engine/report/report.js';
import type { RunKey } from '../engine/report/run-label.js';
import { WorkflowType } from '../engine/wire-names.js';
import { handOver } from '../planning/alerts/hand-over.js';
import { type AlertsPass, sendAlerts } from '../planning/alerts/send-alerts.js';
import type { WorkerChains } from '../planning/watch-look.js';
import { withHeartbeats, withinActivity } from './call-fabric.js';
import { context } from './context.js';

export interface AlertActivities {
  mlvchainAlert(destination: keyof AlertRoutes, alert: News['alert'], report?: RunReport): Promise<void>;
  mlvchainSendAlerts(state: object | undefined, inbox: unknown[]): Promise<AlertsPass>;
  /** For runs of 0.2.0, which hand their success over only if this is true. */
  mlvchainFindAlert(): Promise<boolean>;
  /** For runs of the first release, which know only the webhook. */
  mlvchainNotify(event: AlertEvent, report: RunReport): Promise<void>;
}

export function alertActivities(options: DeliveryOptions & WorkerChains): AlertActivities {
  const mlvchainAlert: AlertActivities['mlvchainAlert'] = (destination, alert, report) =>
    handOver(context(), options, {
      alert: { run: sender(), ...alert },
      report,
      only: destination === 'all' ? undefined : destination,
    });

  return {
    mlvchainAlert,
    mlvchainSendAlerts: (state, inbox) =>
      withHeartbeats(withinActivity(), () => sendAlerts(context(), options, state ?? undefined, inbox, log.warn)),
    mlvchainFindAlert: async () => true,

    mlvchainNotify(event, report) {
      const canRerun = activityInfo().workflowType === WorkflowType.chain;
      return mlvchainAlert('webhook', { ...runAlert(event, report, sender(), canRerun), event }, report);
    },
  };
}

function sender(): RunKey {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { workflowId, runId };
}
