// What needs attention, and then every row, the worst first.

import { html } from 'hono/html';
import { z } from 'zod';
import { cut } from '../engine/text/text.js';
import { FRESHNESS_STATES, type FreshnessRow, type Overview } from '../freshness/overview/overview.js';
import { narrowed } from '../freshness/overview/relations.js';
import { countsByState, lagText } from '../freshness/overview/row-text.js';
import { attentionList, badge, type Html, href, rowLink, time } from './parts.js';

const ROWS_PER_PAGE = 100;

const filterSchema = z.object({
  q: z.string().trim().catch(''),
  owner: z.string().catch(''),
  state: z.enum(FRESHNESS_STATES).optional().catch(undefined),
  page: z.coerce.number().int().min(1).catch(1),
});

export function frontPage(overview: Overview, query: Record<string, string>): Html {
  const { page: wanted, ...filter } = filterSchema.parse(query);
  const { q, owner, state } = filter;
  const owners = [...new Set(overview.entries.flatMap(({ row }) => row.owner ?? []))].sort();
  const { entries, attention } = owners.includes(owner) ? narrowed(overview, [owner]) : overview;
  const words = q.toLowerCase().split(/\s+/);
  const found = entries.filter(
    ({ row, chains }) =>
      (!owner || row.owner === owner) &&
      words.every((word) => `${row.name} ${chains} ${row.owner ?? ''} ${row.reason}`.toLowerCase().includes(word)),
  );
  const rows = found.filter(({ row }) => !state || row.state === state);
  const pages = Math.max(Math.ceil(rows.length / ROWS_PER_PAGE), 1);
  const page = Math.min(wanted, pages);
  const chip = (to: string | undefined, label: Html): Html =>
    html`<a href="${href('./', { ...filter, state: to })}" aria-current="${to === state ? 'true' : 'false'}">${label}</a>`;
  const turn = (to: number, label: string): Html | false =>
    to >= 1 && to <= pages && html`<a href="${href('./', { ...filter, page: `${to}` })}">${label}</a>`;

  return html`
<section id="attention" data-live>
<h1>${attention.length === 0 ? html`<span class="state fresh" aria-hidden="true">✓</span> Nothing needs attention` : `${attention.length} ${attention.length === 1 ? 'thing needs' : 'things need'} attention`}</h1>
${attention.length > 0 && attentionList(attention)}
</section>
<form action="./" role="search">
<input type="search" name="q" value="${q}" placeholder="Search views, chains and reasons" aria-label="Search">
${owners.length > 0 && html`<select name="owner" aria-label="Owner"><option value="">All owners</option>${owners.map((one) => html`<option ${one === owner ? 'selected' : ''}>${one}</option>`)}</select>`}
${state && html`<input type="hidden" name="state" value="${state}">`}
<button>Filter</button>
</form>
<section id="rows" data-live>
<nav class="chips" aria-label="States">${chip(undefined, html`All <b>${found.length}</b>`)}${countsByState(found).map((one) => chip(one.state, html`${badge(one.state)} <b>${one.count}</b>`))}</nav>
${rows.length === 0 ? html`<p class="quiet">Nothing matches. <a href="./">Show all</a></p>` : rowTable(rows.slice((page - 1) * ROWS_PER_PAGE, page * ROWS_PER_PAGE).map(({ row }) => row))}
${pages > 1 && html`<nav class="pages" aria-label="More rows">${turn(page - 1, 'Previous')} <span>Page ${page} of ${pages}</span> ${turn(page + 1, 'Next')}</nav>`}
</section>`;
}

export function rowTable(rows: readonly FreshnessRow[]): Html {
  const line = (row: FreshnessRow): Html => html`<tr>
<td>${badge(row.state)}</td>
<th scope="row">${rowLink(row.name)}</th>
<td data-label="Lag">${lagText(row)}${lagBar(row)}</td>
<td data-label="Data as of">${time(row.dataAsOf)}</td>
<td class="reason">${row.state === 'fresh' ? '' : cut(row.reason, 240)}</td>
<td data-label="Next refresh">${time(row.nextRefreshAt)}</td>
<td data-label="Owner">${row.owner ?? html`<span class="quiet">–</span>`}</td>
</tr>`;
  const headings = ['State', 'Name', 'Lag', 'Data as of', 'Reason', 'Next refresh', 'Owner'].map(
    (name) => html`<th scope="col">${name}</th>`,
  );
  return html`<table class="rows"><thead><tr>${headings}</tr></thead><tbody>${rows.map(line)}</tbody></table>`;
}

function lagBar({ lagSeconds, targetLagSeconds }: FreshnessRow): Html | false {
  if (lagSeconds === null || targetLagSeconds === null) return false;
  const share = lagSeconds / targetLagSeconds;
  return html`<svg class="bar ${share > 1 ? 'late' : 'behind'}" aria-hidden="true"><rect class="track" width="100%" height="4" rx="2"/><rect width="${Math.round(Math.min(share, 1) * 100)}%" height="4" rx="2"/></svg>`;
}
