import { log } from '@temporalio/workflow';
import type { Alert, AlertEvent, AlertRoutes } from '../../engine/report/alert.js';
import { destinationsFor } from '../../engine/report/alert.js';
import type { RunReport } from '../../engine/report/report.js';
import { ASKING_TEMPORAL, activities } from './calls.js';

const ALERT_TIMEOUTS = { ...ASKING_TEMPORAL, scheduleToCloseTimeout: '1d' };

/** Hands an alert to the workflow that delivers them, so that no destination can delay this one. It never rejects. */
export async function sendAlert(
  routes: AlertRoutes | undefined,
  alert: Alert & { event: AlertEvent },
  report?: RunReport,
): Promise<void> {
  const { event } = alert;
  const sending = destinationsFor(routes, event).map((destination) =>
    activities(`Alert: ${event}`, ALERT_TIMEOUTS)
      .mlvchainAlert(destination, alert, report)
      .catch(() => log.warn('Could not hand an alert over', { event })),
  );
  await Promise.all(sending);
}
