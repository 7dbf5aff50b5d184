import { deliver } from '../../../alerts/deliver.js';
import { allChannels, ownChannels, suffixOf, URL_SETTINGS } from '../../../alerts/destinations.js';
import type { Chain } from '../../../engine/plan/chain.js';
import type { Alert } from '../../../engine/report/alert.js';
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
  const channels = allChannels(options);
  if (channels.length === 0) {
    const message = `There is nowhere to send one. Set any of ${Object.values(URL_SETTINGS).join(', ')}, as on the worker.`;
    return [{ result: 'failed', subject: 'alerts', message, exitCode: ExitCode.badInput }];
  }
  const checks = channels.map(async (channel): Promise<Check> => {
    const subject = `${channel.destination}${channel.suffix.toLowerCase().replace('_', ' of ')}`;
    const failure = await deliver(
      channel,
      [{ alert: TEST, link: options.uiUrl, statusLink: options.statusUrl }],
      options,
      TIMEOUT_MS,
    );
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

/** Where each owner's alerts go, by the settings in this environment. */
export function checkOwners(chains: readonly { chain: Chain }[]): Check[] {
  const options = alertOptions(readSettings());
  const steps = chains.flatMap(({ chain }) => [chain, ...Object.values(chain.steps)]);
  const views = steps.flatMap((step) => Object.values(('derived' in step && step.derived) || {}));
  const plain = ownChannels(options, undefined).map(({ setting }) => setting);
  return [...new Set([...steps, ...views].flatMap(({ owner }) => owner ?? []))].map((owner): Check => {
    const [subject, own] = [`owner ${owner}`, ownChannels(options, owner).map(({ setting }) => setting)];
    if (own.length > 0) return { result: 'ok', subject, message: `its alerts go to ${own.join(', ')}` };
    const settings = Object.values(URL_SETTINGS).map((name) => `${name}${suffixOf(owner)}`);
    const effect =
      plain.length > 0
        ? `its alerts go to the plain ones: ${plain.join(', ')}`
        : 'there is no plain one, so nobody hears';
    return {
      result: 'warning',
      subject,
      message: `It has no destination of its own, and ${effect}. Set any of ${settings.join(', ')}.`,
    };
  });
}
