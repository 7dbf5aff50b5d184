// Alerts that wait to be delivered. Each channel takes its own in order, and at its own pace.

import { backoffMs } from '../engine/call/pacing.js';
import { runName } from '../engine/report/report.js';
import type { Sending } from './causes.js';
import type { Undelivered } from './deliver.js';

export interface ChannelState {
  waiting: (Sending & { at: number })[];
  /** Its last messages. */
  sentAt: number[];
  notBefore: number;
  failures: number;
  /** Why the last try failed. */
  problem?: string;
  /** The last alert that was given up. */
  lost?: { text: string; at: number };
}

/** By setting. */
export type Outbox = Record<string, ChannelState>;

const GIVE_UP_MS = 86_400_000;
// Over a weekend.
const SHOW_LOST_MS = 3 * 86_400_000;
const MAX_BACKOFF_MS = 15 * 60_000;
// Teams posts 25 messages in 300 s. After a burst of 12, one in 25 s keeps within that. Slack allows more.
const WINDOW_MS = 300_000;
const BURST = 12;
const PACED_MS = 25_000;
const MAX_JOINED = 15;
const MAX_WAITING = 200;

export function post(outbox: Outbox, sendings: readonly Sending[], now: number): void {
  for (const sending of sendings) {
    const channel = outbox[sending.setting] ?? { waiting: [], sentAt: [], notBefore: 0, failures: 0 };
    outbox[sending.setting] = channel;
    channel.waiting.push({
      ...sending,
      report: sending.destination === 'webhook' ? sending.report : undefined,
      at: now,
    });
    const [dropped] = channel.waiting.length > MAX_WAITING ? channel.waiting.splice(0, 1) : [];
    if (dropped)
      channel.lost = {
        text: `${describe(dropped)} was dropped, since ${MAX_WAITING} more were waiting. Check ${dropped.setting}.`,
        at: now,
      };
  }
}

/** The alerts for the channel's next message, if one is due. */
export function nextMessage({ waiting, sentAt, notBefore }: ChannelState, now: number): ChannelState['waiting'] {
  if (now < notBefore) return [];
  const room = BURST - sentAt.filter((at) => at > now - WINDOW_MS).length;
  return waiting.slice(0, waiting[0]?.destination !== 'webhook' && waiting.length > room ? MAX_JOINED : 1);
}

export function afterTry(
  channel: ChannelState,
  sent: ChannelState['waiting'],
  failure: Undelivered | undefined,
  now: number,
): void {
  const [first] = sent;
  if (!first) return;
  if (!failure) {
    channel.waiting.splice(0, sent.length);
    const sentAt = [...channel.sentAt.filter((at) => at > now - WINDOW_MS), now].slice(-BURST);
    const isPaced = first.destination !== 'webhook' && sentAt.length >= BURST;
    Object.assign(channel, { sentAt, notBefore: isPaced ? now + PACED_MS : 0, failures: 0, problem: undefined });
    return;
  }
  channel.failures += 1;
  channel.notBefore = now + Math.max(failure.retryAfterMs ?? 0, backoffMs(1000, MAX_BACKOFF_MS, channel.failures, 0));
  const isGivenUp = failure.final || now - first.at > GIVE_UP_MS;
  if (isGivenUp) {
    channel.waiting = failure.final
      ? channel.waiting.slice(sent.length)
      : channel.waiting.filter(({ at }) => now - at <= GIVE_UP_MS);
    channel.lost = { text: `${describe(first)} was not delivered. ${failure.message}`, at: now };
  }
  // Being asked to wait a moment needs nobody.
  const isShortWait = failure.retryAfterMs && channel.notBefore - first.at < WINDOW_MS;
  channel.problem =
    isGivenUp || isShortWait
      ? undefined
      : `${describe(first)} has not been delivered, and is still tried. ${failure.message}`;
}

export function undeliveredIn(outbox: Outbox, now: number): string[] {
  return Object.values(outbox).flatMap(({ problem, lost }) => [
    ...(problem ? [problem] : []),
    ...(lost && now - lost.at < SHOW_LOST_MS ? [lost.text] : []),
  ]);
}

/** When the outbox next has something to do. */
export function outboxTimes(outbox: Outbox, now: number): number[] {
  return Object.values(outbox).flatMap(({ waiting, notBefore, lost }) => [
    ...(waiting.length > 0 ? [notBefore] : []),
    ...(lost && lost.at + SHOW_LOST_MS > now ? [lost.at + SHOW_LOST_MS] : []),
  ]);
}

function describe({ alert }: Sending): string {
  return `The "${alert.event}" alert of ${runName(alert)}`;
}
