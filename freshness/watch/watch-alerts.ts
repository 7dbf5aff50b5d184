// What a watch tells people: each thing once, and once more when it is over.

import { formatDuration, formatTime } from '../../engine/text/duration.js';
import { cut, shellWord, someOf } from '../../engine/text/text.js';
import type { WatchAlert, WatchName } from '../../engine/watch/watch-state.js';
import { repairAdvice, someMessages } from '../holds.js';
import type { Group } from './due.js';
import type { WatchMemory } from './memory.js';
import { least, type Need } from './outputs.js';

/** Something that is wrong now. */
export interface Concern {
  key: string;
  event: 'late' | 'degraded';
  text: string;
}

export const CANNOT_LOOK = 'problem';

// A lag that cannot be kept is missed again and again, and that is no news.
const TOO_SLOW_QUIET_MS = 24 * 3_600_000;
const UNREADABLE_MS = 15 * 60_000;
const MAX_TEXTS = 3;

export function lateOutputs(groups: readonly Group[], now: number): Concern[] {
  return groups.flatMap(({ key, lagMs, outputs, tooSlowMs }): Concern[] => {
    const late = outputs.filter(({ since = now, standing }) => standing.node.lagMs && now - since > lagMs);
    const since = least(late.map((need) => need.since));
    if (since === undefined) return [];
    const names = someOf(late.map(({ standing }) => standing.node.name));
    const slow =
      tooSlowMs && `A run takes ${formatDuration(tooSlowMs)}, so this lag cannot be kept. Allow twice that time.`;
    const cause = late.map(whatHolds).find(Boolean) ?? slow ?? '';
    const text = `The lag of ${names} is ${formatDuration(now - since)}, against a target of ${formatDuration(lagMs)}. ${cause}`;
    return [{ key, event: 'late', text: text.trim() }];
  });
}

/** Why an output is not being refreshed, if it is not. */
export function whatHolds({ stale, blockedAt, failure }: Need): string | undefined {
  if (blockedAt) {
    const { item, breaches } = blockedAt.held ?? { item: blockedAt.node.item, breaches: blockedAt.breaches };
    const views = someOf([...new Set(breaches.map(({ view }) => `${item.name}.${view}`))]);
    return `A quality gate failed on ${views}, so nothing that reads it is refreshed. ${someMessages(breaches)} ${repairAdvice(item, breaches)}`;
  }
  if (!stale || !failure) return undefined;
  return `The last run did not bring ${failure.of.node.name} up to date. It is tried again ${formatTime(failure.retryAt)}.`;
}

export function unreadableSources(needs: ReadonlyMap<string, Need>): string[] {
  const causes = [...needs.values()].flatMap(({ standing }) => standing.causes);
  return [...new Set(causes.filter(({ kind }) => kind === 'unreadable').map(({ why }) => why))];
}

/** A short outage is no cause for an alert. */
export function stayUnreadable(
  problems: readonly string[],
  memory: WatchMemory,
  lagMs: number,
  now: number,
): Concern[] {
  const since = least(Object.values(memory.unreadable));
  if (since === undefined || (now - since < Math.min(lagMs, UNREADABLE_MS) && !memory.told.unreadable)) return [];
  const text = `${problems.slice(0, MAX_TEXTS).join(' ')} Until that is fixed, what reads it is refreshed once in each lag, changed or not.`;
  return [{ key: 'unreadable', event: 'degraded', text }];
}

/** `quiet` keys stay told for a day after they were last seen. Nothing new is told while the watch is paused. */
export function alertsFor(
  name: WatchName,
  concerns: readonly Concern[],
  told: WatchMemory['told'],
  { now, paused, quiet, summary }: { now: number; paused?: boolean; quiet: ReadonlySet<string>; summary: string },
): { alerts: WatchAlert[]; told: WatchMemory['told'] } {
  const news = paused ? [] : concerns.filter(({ key }) => !told[key]);
  const standing = concerns.filter((concern) => told[concern.key] || news.includes(concern));
  const lingering = Object.entries(told).filter(([key, at]) => quiet.has(key) && now - at < TOO_SLOW_QUIET_MS);
  const next = Object.fromEntries([...lingering, ...standing.map(({ key }) => [key, now] as const)]);
  const command = [
    'mlvchain status',
    shellWord(name.chain),
    ...(name.target === undefined ? [] : ['-t', shellWord(name.target)]),
  ].join(' ');
  const alerts = (['late', 'degraded'] as const).flatMap((event): WatchAlert[] => {
    const texts = news.filter((concern) => concern.event === event).map(({ text }) => text);
    const more = texts.length > MAX_TEXTS ? ` So are ${texts.length - MAX_TEXTS} more groups of outputs.` : '';
    const cause = cut(`${texts.slice(0, MAX_TEXTS).join(' ')}${more}`, 3000);
    return texts.length > 0 ? [{ ...name, event, cause, next: { purpose: 'To see where it stands', command } }] : [];
  });
  // A watch that can look again, and finds its outputs late, has not recovered.
  if (Object.keys(told).some((key) => !next[key] && !(key === CANNOT_LOOK && news.length > 0)))
    alerts.unshift({ ...name, event: 'recovered', cause: cut(`Recovered: ${summary}`, 3000) });
  return { alerts, told: next };
}
