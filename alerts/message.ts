// An alert in the words that both chats show.

import type { Alert } from '../engine/report/alert.js';
import { runName } from '../engine/report/report.js';
import { formatTime } from '../engine/text/duration.js';
import { cut, cutToBytes, someOf, wellFormed } from '../engine/text/text.js';

export interface Message {
  tone: 'bad' | 'warning' | 'good';
  title: string;
  facts: string[];
  cause: string;
  next?: Alert['next'];
  links: { title: string; url: string }[];
}

// Slack takes 150 characters in a header and 3,000 in a section. All parts together stay under Teams' 28 KB.
const MAX_TITLE = 150;
const MAX_PART = 2900;
const MAX_FACT = 1000;

const EVENTS: Record<Alert['event'], [says: string, Message['tone']]> = {
  failed: ['failed', 'bad'],
  stepFailed: ['has a failed step', 'bad'],
  holding: ['is holding for an operator', 'bad'],
  degraded: ['is degraded', 'warning'],
  skipped: ['was skipped', 'warning'],
  slow: ['is slow', 'warning'],
  late: ['is late', 'warning'],
  unconfirmed: ['may have left a job running', 'warning'],
  recovered: ['has recovered', 'good'],
  test: ['can send alerts here', 'good'],
};

export function messageOf({ alert, link, statusLink }: { alert: Alert; link?: string; statusLink?: string }): Message {
  const { event, step, at, cause, next, owner, affects = [] } = alert;
  const [says, tone] = EVENTS[event];
  return {
    tone,
    title: cut(inert(`${runName(alert)} ${says}`), MAX_TITLE),
    facts: [
      ...(step === undefined ? [] : [inert(`Step: ${cut(step, 200)}`)]),
      ...(owner === undefined ? [] : [`Owner: ${owner}`]),
      ...(affects.length === 0 ? [] : [cutToBytes(inert(`Affects: ${someOf(affects, 10)}`), MAX_FACT)]),
      ...(at === undefined ? [] : [`Run's time: ${formatTime(Date.parse(at))}`]),
    ],
    cause: cutToBytes(inert(cause), MAX_PART) || 'No cause was given.',
    // Part of a command, or of a link, is worse than none.
    next:
      next && next.command.length <= MAX_PART
        ? { purpose: next.purpose, command: wellFormed(next.command) }
        : undefined,
    links: Object.entries({ 'Open the run': link, 'Open the status page': statusLink }).flatMap(([title, url]) =>
      url && url.length <= MAX_PART ? [{ title, url }] : [],
    ),
  };
}

/** For a destination that takes fewer messages than are waiting. Each keeps its title, and a share of the room. */
export function joined(messages: readonly Message[]): Message {
  const room = MAX_PART / messages.length - 1;
  return {
    tone: (['bad', 'warning'] as const).find((tone) => messages.some((message) => message.tone === tone)) ?? 'good',
    title: `mlvchain has ${messages.length} alerts`,
    facts: [],
    cause: messages.map(({ title, cause }) => cutToBytes(`${title}: ${cause}`, room)).join('\n'),
    next: { purpose: 'To see what still needs attention', command: 'mlvchain freshness' },
    links: messages[0]?.links.slice(1) ?? [],
  };
}

/** Chat services read text as markup, in which <!channel> pages everyone and [a](b) hides a link. */
export function withoutMarkup(line: string): string {
  return wellFormed(line).replaceAll('<', '‹').replaceAll('>', '›').replaceAll('](', '] (');
}

// A client may also make a link of a bare address, a mention of @here, and a date of {{DATE(…)}}.
function inert(line: string): string {
  return withoutMarkup(line).replace(/:(?=\/\/)|\bwww(?=\.)|@(?=here|channel|everyone)|\{(?=\{)/gi, '$& ');
}
