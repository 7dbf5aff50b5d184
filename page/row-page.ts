// One view: why it stands as it does, what that affects, and its past.

import { html } from 'hono/html';
import { portalUrl } from '../engine/plan/portal.js';
import type { Entry, Overview } from '../freshness/overview/overview.js';
import { affectedBy, graphOfRows, narrowed, pathToCause } from '../freshness/overview/relations.js';
import { jobLength, lagText } from '../freshness/overview/row-text.js';
import type { UiLinks } from '../runs/ui-links.js';
import { rowTable } from './front-page.js';
import { lagPlot } from './lag-plot.js';
import { attentionList, badge, type Html, href, rowLink, time } from './parts.js';

const JOBS_SHOWN = 10;
const AFFECTED_SHOWN = 50;
const RESULTS = { completed: 'Completed', partial: 'May have skipped views', failed: 'Did not complete' };

export function rowPage(overview: Overview, entry: Entry, links: UiLinks): Html {
  const { row, item, chains } = entry;
  const graph = graphOfRows(overview.entries);
  const rows = new Map(overview.entries.map((one) => [one.row.name, one.row]));
  const path = pathToCause(graph, entry).slice(1);
  const affected = affectedBy(graph, row.name).flatMap((name) => rows.get(name) ?? []);
  const { attention } = narrowed(overview, [row.name]);
  const fact = (name: string, value: unknown): Html => html`<div><dt>${name}</dt><dd>${value}</dd></div>`;
  const step = (name: string): Html => {
    const { state = 'unknown', reason } = rows.get(name) ?? {};
    return html`<li>${badge(state)} ${rowLink(name)}${name === row.cause && html`<p>${reason}</p>`}</li>`;
  };
  return html`<section id="row" data-live>
<h1>${row.name} ${badge(row.state)}</h1>
<p class="lead">${row.reason}</p>
<dl>${[fact('Lag', lagText(row)), fact('Data as of', time(row.dataAsOf)), fact('Next refresh', time(row.nextRefreshAt)), fact('Owner', row.owner ?? '–'), fact('Chain', chains.join(', '))]}</dl>
<p><a href="${href('graph', { view: row.name })}">Show in the graph</a> · <a href="${portalUrl(item)}">Open ${item.name} in Fabric</a></p>
${attention.length > 0 && html`<h2>Needs attention</h2>${attentionList(attention)}`}
${path.length > 0 && html`<h2>Up to the cause</h2><ol class="path">${path.map(step)}</ol>`}
<h2>Lag</h2>
${lagPlot(entry.behind(), row.targetLagSeconds === null ? undefined : row.targetLagSeconds * 1000, Date.parse(overview.checkedAt))}
${gate(entry)}
<h2>What it affects</h2>
${affected.length === 0 ? html`<p class="quiet">Nothing in these chains reads it.</p>` : rowTable(affected.slice(0, AFFECTED_SHOWN))}
${affected.length > AFFECTED_SHOWN && html`<p class="quiet">And ${affected.length - AFFECTED_SHOWN} more, further down.</p>`}
<h2>Last jobs</h2>
${jobTable(entry, links)}
</section>`;
}

function gate({ verdict }: Entry): Html | false {
  if (!verdict) return false;
  const { counts, key, accepted } = verdict;
  const number = (count: number | null): string => count?.toLocaleString('en') ?? 'an unknown number of';
  return html`<h2>Quality gate</h2><ul>
${counts && html`<li>The refresh of ${time(counts.at)} processed ${number(counts.processed)} rows, and dropped ${number(counts.dropped)}.</li>`}
${key && html`<li>${key.breach?.message ?? html`Its key held at ${time(key.checkedAt)}.`}</li>`}
${accepted && html`<li>A breach was accepted at ${time(accepted.at)}.</li>`}
</ul>`;
}

function jobTable(entry: Entry, links: UiLinks): Html {
  const jobs = entry.jobs().slice(0, JOBS_SHOWN);
  if (jobs.length === 0) return html`<p class="quiet">None is on record.</p>`;
  const lines = jobs.map((job) => {
    const run = job.runId && links.run(job.runId);
    return html`<tr><td>${time(job.at)}</td><td>${jobLength(job)}</td><td>${RESULTS[job.result]}</td><td>${run && html`<a href="${run}">Run</a> · `}<a href="${portalUrl(entry.item)}" title="Job ${job.job.id}">Job ${job.job.id.slice(0, 8)}</a></td></tr>`;
  });
  return html`<div class="wide"><table><thead><tr><th scope="col">Started</th><th scope="col">Took</th><th scope="col">Result</th><th scope="col">In Temporal and Fabric</th></tr></thead><tbody>${lines}</tbody></table></div>`;
}
