// The calls that only stored histories make. They lie apart from the questions, since they use today's helpers.

import { log } from '@temporalio/workflow';
import type { AlertEvent } from '../../engine/report/alert.js';
import type { RunReport } from '../../engine/report/report.js';
import { activities } from '../shared/calls.js';

export * from './index.js';
export * from './job-queues.js';
export { syncAndGate } from './sync-and-gate.js';

// A run whose input no worker has read comes here too, and its worker may have none of our activities.
const ALERT_TIMEOUTS = {
  startToCloseTimeout: '10s',
  scheduleToCloseTimeout: '45s',
  retry: { maximumAttempts: 3, nonRetryableErrorTypes: ['NotFoundError'] },
};

/** Release 0.1 knew only the webhook. */
export function callWebhook(event: AlertEvent, report: RunReport): Promise<unknown> {
  return activities(`Call the webhook: ${event}`, ALERT_TIMEOUTS)
    .mlvchainNotify(event, report)
    .catch(() => log.warn('Could not call the webhook', { event }));
}

/** A run of 0.2.0 asks this before it says that it has recovered. */
export function findsEarlierAlert(): Promise<unknown> {
  return activities('Look for an earlier alert', ALERT_TIMEOUTS)
    .mlvchainFindAlert()
    .catch(() => null);
}
