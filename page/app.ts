// The status page. It only reads: actions stay in the Temporal UI and the command line.

import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { type Context, Hono } from 'hono';
import { html } from 'hono/html';
import { secureHeaders } from 'hono/secure-headers';
import { freshnessOf, type Overview } from '../freshness/overview/overview.js';
import type { UiLinks } from '../runs/ui-links.js';
import { frontPage } from './front-page.js';
import { graphPage } from './graph-page.js';
import type { Latest } from './latest.js';
import { type Html, layout } from './parts.js';
import { rowPage } from './row-page.js';
import { timePage } from './time-page.js';

export interface PageOptions {
  latest: Latest;
  links: UiLinks;
  /** What is wrong with the worker. Nothing, if it is healthy. */
  checkHealth(): Promise<string[]>;
  /** The address that it listens on. */
  host: string;
  /** The address by which people reach it, if that is another. */
  publicUrl?: string;
}

// They are served as they are written, so the build has no copy.
const STATIC = join(createRequire(import.meta.url).resolve('mlvchain/package.json'), '../page/static');
const TYPES = { 'page.css': 'text/css', 'page.js': 'text/javascript' };
const [SELF, NONE] = [["'self'"], ["'none'"]];

export function statusApp({ latest, links, checkHealth, host, publicUrl }: PageOptions): Hono {
  const app = new Hono();
  const allowed = { styleSrc: SELF, scriptSrc: SELF, connectSrc: SELF, formAction: SELF, imgSrc: ['data:'] };
  const contentSecurityPolicy = { defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE, ...allowed };
  app.use(secureHeaders({ contentSecurityPolicy, strictTransportSecurity: false }));
  app.use(async (c, next) => {
    c.header('Cache-Control', 'no-store');
    // Otherwise any web site could read it, by pointing a name of its own at 127.0.0.1.
    const { hostname } = new URL(c.req.url);
    const isKnown = isLoopback(hostname) || (publicUrl !== undefined && hostname === new URL(publicUrl).hostname);
    // In a container it listens on every address, even where its port is published on loopback alone.
    const isPrivate = isLoopback(host) || (publicUrl !== undefined && isLoopback(new URL(publicUrl).hostname));
    return isPrivate && !isKnown && c.req.path !== '/healthz'
      ? c.text('This page answers only to localhost, and to the host of MLVCHAIN_STATUS_URL.', 403)
      : next();
  });

  const show = (
    c: Context,
    title: string,
    tab: Parameters<typeof layout>[1],
    body: (overview: Overview) => Html | undefined,
  ) => {
    const snapshot = latest.now();
    const drawn = snapshot.overview && body(snapshot.overview);
    const isMissing = snapshot.overview && !drawn;
    const missing = html`<section id="missing" data-live><h1>Not found</h1><p>No chain of this worker has that view. <a href="./">Show all</a></p></section>`;
    return c.html(layout(title, tab, snapshot, isMissing ? missing : drawn), isMissing ? 404 : 200);
  };
  app.get('/', (c) => show(c, 'Freshness', './', (overview) => frontPage(overview, c.req.query())));
  app.get('/graph', (c) => show(c, 'Graph', 'graph', (overview) => graphPage(overview, c.req.query())));
  app.get('/time', (c) => show(c, 'Job time', 'time', ({ jobTime }) => timePage(jobTime)));
  app.get('/view', (c) => {
    const name = c.req.query('name') ?? '';
    return show(c, name, './', (overview) => {
      const entry = overview.entries.find(({ row }) => row.name === name);
      return entry && rowPage(overview, entry, links);
    });
  });
  app.get('/api/freshness', async (c) => {
    const { overview, problem } = latest.now().outdated ? await latest.next() : latest.now();
    return overview && !problem ? c.json(freshnessOf(overview)) : c.json({ error: problem }, 503);
  });
  app.get('/healthz', async (c) => {
    const problems = await checkHealth();
    return c.json({ healthy: problems.length === 0, problems }, problems.length === 0 ? 200 : 503);
  });
  for (const [name, type] of Object.entries(TYPES))
    app.get(`/${name}`, async (c) =>
      c.body(await readFile(join(STATIC, name), 'utf8'), 200, { 'Content-Type': `${type}; charset=utf-8` }),
    );
  return app;
}

function isLoopback(host: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(host) || (isIP(host) === 4 && host.startsWith('127.'));
}
