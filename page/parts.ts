// The pieces that every page has. `html` escapes all that is put into it.

import { html } from 'hono/html';
import { formatTime } from '../engine/text/duration.js';
import { wellFormed } from '../engine/text/text.js';
import type { Attention, FreshnessRow } from '../freshness/overview/overview.js';
import type { Snapshot } from './latest.js';

export type Html = ReturnType<typeof html>;

/** Each state has a shape and a word as well as a colour. */
export const MARKS: Record<FreshnessRow['state'], string> = {
  blocked: '✕',
  late: '▲',
  unknown: '?',
  behind: '◐',
  fresh: '✓',
};

const TABS = { './': 'Freshness', graph: 'Graph', time: 'Job time' };

/** Relative, so that the page also works under a proxy's path. */
export function href(page: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]): [string, string][] =>
    value ? [[name, wellFormed(value)]] : [],
  );
  return given.length === 0 ? page : `${page}?${new URLSearchParams(given)}`;
}

export function badge(state: FreshnessRow['state']): Html {
  return html`<span class="state ${state}"><span aria-hidden="true">${MARKS[state]}</span> ${state}</span>`;
}

/** The script turns it into the reader's own time. */
export function time(at: string | number | null | undefined): Html {
  if (at === null || at === undefined) return html`<span class="quiet">–</span>`;
  const date = new Date(at);
  return html`<time datetime="${date.toISOString()}" title="${formatTime(+date)}">${formatTime(+date)}</time>`;
}

export function rowLink(name: string): Html {
  return html`<a href="${href('view', { name })}">${name.split(/(?<=[./])/).map((part) => html`${part}<wbr>`)}</a>`;
}

export function attentionList(attention: readonly Attention[]): Html {
  const items = attention.map(
    ({ reason, command, link }) =>
      html`<li><p>${reason}</p><p class="do"><code>${command}</code>${link && html` <a href="${link}">Open</a>`}</p></li>`,
  );
  return html`<ul class="attention">${items}</ul>`;
}

export function layout(
  title: string,
  tab: keyof typeof TABS,
  { overview, problem, outdated }: Snapshot,
  body: Html | undefined,
): Html {
  const tabs = Object.entries(TABS).map(
    ([path, name]) => html`<a href="${path}" aria-current="${path === tab ? 'page' : 'false'}">${name}</a>`,
  );
  const notice = problem
    ? `The last reading failed${overview ? ', so this is out of date' : ''}. ${problem}`
    : outdated &&
      (overview ? 'This is an old reading. A new one is under way.' : 'Reading the records and the sources…');
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · mlvchain</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="page.css">
<script src="page.js" defer></script>
</head>
<body>
<header>
<strong>mlvchain</strong>
<nav aria-label="Pages">${tabs}</nav>
<span class="clock"><span id="checked">${overview && html`Checked ${time(overview.checkedAt)}`}</span> <label><input type="checkbox" id="utc"> UTC</label></span>
</header>
<p id="notice" role="status" data-outdated="${String(outdated)}">${notice || ''}</p>
<main>${body}</main>
</body>
</html>`;
}
