import type { Dispatcher } from 'undici';
import {
  ALERT_EVENTS,
  type AlertEvent,
  type AlertRoutes,
  DESTINATIONS,
  type Destination,
} from '../engine/report/alert.js';

export interface AlertUrls {
  /** Receives the report of a run that needs attention. */
  webhookUrl?: string;
  /** A Teams workflow's URL, which receives every alert as an Adaptive Card. */
  teamsUrl?: string;
  /** A Slack incoming webhook, which receives every alert. */
  slackUrl?: string;
}

export interface AlertOptions extends AlertUrls {
  /** By owner, in any letter case. An owner who has none of these uses the plain ones. */
  owners?: Record<string, AlertUrls>;
  /** The events for the webhooks. Default: all but `stepFailed` and `recovered`. */
  webhookEvents?: readonly AlertEvent[];
  /** The address of Temporal's UI. Without it, alerts have no link. */
  uiUrl?: string;
  /** The address of a worker's status page, for a second link. */
  statusUrl?: string;
  /** @internal The server is the embedded one, so commands need --local. */
  local?: boolean;
}

export interface DeliveryOptions extends AlertOptions {
  dispatcher?: Dispatcher;
}

/** One URL. It goes by the name of its setting, since the URL itself is a secret. */
export interface Channel {
  destination: Destination;
  setting: string;
}

export const URL_SETTINGS: Record<Destination, string> = {
  webhook: 'MLVCHAIN_WEBHOOK_URL',
  teams: 'MLVCHAIN_TEAMS_URL',
  slack: 'MLVCHAIN_SLACK_URL',
};

// A receiver that was written for version 0.1 may take every call for a run that needs attention.
const WEBHOOK_EVENTS = ALERT_EVENTS.filter((event) => event !== 'stepFailed' && event !== 'recovered');

/** What follows the plain settings' names in an owner's. */
export function suffixOf(owner: string): string {
  return `_${owner.toUpperCase().replaceAll('-', '_')}`;
}

/** Every channel that has a URL. */
export function allChannels(options: AlertOptions): (Channel & { url: string; suffix: string })[] {
  const owners = Object.entries(options.owners ?? {}).map(([owner, urls]) => [suffixOf(owner), urls] as const);
  return [['', options] as const, ...owners].flatMap(([suffix, urls]) =>
    (Object.keys(DESTINATIONS) as Destination[]).flatMap((destination) => {
      const url = urls[`${destination}Url`];
      return url ? [{ destination, setting: `${URL_SETTINGS[destination]}${suffix}`, url, suffix }] : [];
    }),
  );
}

export function ownChannels(options: AlertOptions, owner: string | undefined): Channel[] {
  const suffix = owner === undefined ? '' : suffixOf(owner);
  return allChannels(options).flatMap(({ destination, setting, ...one }) =>
    one.suffix === suffix ? [{ destination, setting }] : [],
  );
}

export function channelsFor(options: AlertOptions, owner: string | undefined, event: AlertEvent): Channel[] {
  const own = ownChannels(options, owner);
  const takes = ({ destination }: Channel): boolean =>
    destination !== 'webhook' || (options.webhookEvents ?? WEBHOOK_EVENTS).some((one) => one === event);
  return (own.length > 0 ? own : ownChannels(options, undefined)).filter(takes);
}

export function alertRoutes(options: AlertOptions): AlertRoutes {
  const unknown = options.webhookEvents?.find((event) => !ALERT_EVENTS.includes(event));
  if (unknown !== undefined)
    throw new TypeError(`webhookEvents has the unknown event "${unknown}". There are: ${ALERT_EVENTS.join(', ')}.`);
  return allChannels(options).length > 0 ? { all: ALERT_EVENTS } : {};
}
