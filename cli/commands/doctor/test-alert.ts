import { deliver } from '../../../alerts/deliver.js';
import { URL_SETTINGS, urlOf } from '../../../alerts/destinations.js';
import { type Alert, DESTINATIONS, type Destination } from '../../../engine/report/alert.js';
import { alertOptions, fabricOptions, readSettings } from '../../../worker/settings.js';
import { ExitCode } from '../../exit.js';
import type { Check } from './check.js';

const TIMEOUT_MS = 10_000;

const TEST: Alert = {
  event: 'test',
  chain: 'mlvchain',
  cause: 'This is a test, from "mlvchain doctor --send-test-alert". Nothing is wrong.',
};

/** Sends one alert to each destination in this environment, as a worker with the same settings would. */
export async function sendTestAlerts(): Promise<Check[]> {
  const settings = readSettings();
  const options = { ...alertOptions(settings), dispatcher: fabricOptions(settings).dispatcher };
  const destinations = (Object.keys(DESTINATIONS) as Destination[]).filter((name) => urlOf(name, options));
  if (destinations.length === 0) {
    const message = `There is nowhere to send one. Set any of ${Object.values(URL_SETTINGS).join(', ')}, as on the worker.`;
    return [{ result: 'failed', subject: 'alerts', message, exitCode: ExitCode.badInput }];
  }
  const checks = destinations.map(async (subject): Promise<Check> => {
    const failure = await deliver(subject, { alert: TEST, link: options.uiUrl }, options, TIMEOUT_MS);
    if (failure) return { result: 'failed', subject, message: failure.message, exitCode: ExitCode.unreachable };
    // Teams answers before its workflow has run.
    return { result: 'ok', subject, message: 'it took the test alert. See that it arrived' };
  });
  const message = "MLVCHAIN_UI_URL is not set, so an alert's link goes to localhost.";
  return [
    ...(await Promise.all(checks)),
    ...(options.uiUrl ? [] : [{ result: 'warning', subject: 'alerts', message } as const]),
  ];
}
