import { type Alert, DESTINATIONS, type Destination } from '../engine/report/alert.js';
import type { RunReport } from '../engine/report/report.js';
import { Reply } from '../fabric/reply.js';
import { type DeliveryOptions, URL_SETTINGS, urlOf } from './destinations.js';
import { messageOf, withoutMarkup } from './message.js';
import { slackBody } from './slack.js';
import { teamsBody } from './teams.js';

export interface Delivery {
  alert: Alert;
  link?: string;
  /** Only the webhook gets it. */
  report?: RunReport;
}

export interface Undelivered {
  message: string;
  /** Trying again will not help. */
  final: boolean;
  retryAfterMs?: number;
}

export function bodyFor(destination: Destination, { alert, link, report }: Delivery): object {
  if (destination !== 'webhook') return (destination === 'teams' ? teamsBody : slackBody)(messageOf(alert, link));
  const { event, chain, target, at, step, cause, next, run } = alert;
  return {
    text: withoutMarkup(cause),
    event,
    ...run,
    chain,
    target,
    at,
    step,
    link,
    command: next?.command,
    ...report,
  };
}

/** One try. It resolves with nothing if the destination took the alert, or has no URL. */
export async function deliver(
  destination: Destination,
  delivery: Delivery,
  options: DeliveryOptions,
  withinMs: number,
): Promise<Undelivered | undefined> {
  const url = urlOf(destination, options);
  if (url === undefined) return undefined;
  const { status, retryAfterMs } = await post(url, bodyFor(destination, delivery), withinMs, options);
  if (typeof status === 'number' && status < 300) return undefined;
  // The URL is a secret, and a reply or an error from the HTTP client can quote it, so only a code is passed on.
  const refusal =
    destination === 'webhook'
      ? 'The webhook did not take the report'
      : `${DESTINATIONS[destination]} did not take the alert`;
  return {
    message: `${refusal} (${status}). Check ${URL_SETTINGS[destination]}.`,
    final: typeof status === 'number' && status < 500 && status !== 429,
    retryAfterMs,
  };
}

async function post(
  url: string,
  payload: object,
  withinMs: number,
  { dispatcher }: DeliveryOptions,
): Promise<{ status: number | string; retryAfterMs?: number }> {
  // Loading undici installs a global dispatcher, which merely importing this package must not do.
  const { request } = await import('undici');
  try {
    const { statusCode, headers, body } = await request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(payload),
      signal: AbortSignal.timeout(Math.floor(withinMs)),
      dispatcher,
    });
    await body.dump();
    // With no wait asked for, the usual back-off applies.
    return { status: statusCode, retryAfterMs: new Reply(statusCode, headers, '').retryAfterMs || undefined };
  } catch (error) {
    const hasCode = error instanceof Error && 'code' in error && typeof error.code === 'string';
    return { status: hasCode ? String(error.code) : 'no answer' };
  }
}
