import type { Dispatcher } from 'undici';
import { ALERT_EVENTS, type AlertEvent, type AlertRoutes, type Destination } from '../engine/report/alert.js';

export interface AlertOptions {
  /** Receives the report of a run that needs attention. */
  webhookUrl?: string;
  /** The events for the webhook. Default: all but `stepFailed` and `recovered`. */
  webhookEvents?: readonly AlertEvent[];
  /** A Teams workflow's URL, which receives every alert as an Adaptive Card. */
  teamsUrl?: string;
  /** A Slack incoming webhook, which receives every alert. */
  slackUrl?: string;
  /** The address of Temporal's UI. Without it, alerts have no link. */
  uiUrl?: string;
  /** @internal The server is the embedded one, so commands need --local. */
  local?: boolean;
}

export interface DeliveryOptions extends AlertOptions {
  dispatcher?: Dispatcher;
}

export const URL_SETTINGS: Record<Destination, string> = {
  webhook: 'MLVCHAIN_WEBHOOK_URL',
  teams: 'MLVCHAIN_TEAMS_URL',
  slack: 'MLVCHAIN_SLACK_URL',
};

// A receiver that was written for version 0.1 may take every call for a run that needs attention.
const WEBHOOK_EVENTS = ALERT_EVENTS.filter((event) => event !== 'stepFailed' && event !== 'recovered');

export function urlOf(destination: Destination, options: AlertOptions): string | undefined {
  return options[`${destination}Url`] || undefined;
}

export function alertRoutes(options: AlertOptions): AlertRoutes {
  const unknown = options.webhookEvents?.find((event) => !ALERT_EVENTS.includes(event));
  if (unknown !== undefined)
    throw new TypeError(`webhookEvents has the unknown event "${unknown}". There are: ${ALERT_EVENTS.join(', ')}.`);
  return {
    ...(urlOf('webhook', options) && { webhook: options.webhookEvents ?? WEBHOOK_EVENTS }),
    ...(urlOf('teams', options) && { teams: ALERT_EVENTS }),
    ...(urlOf('slack', options) && { slack: ALERT_EVENTS }),
  };
}
