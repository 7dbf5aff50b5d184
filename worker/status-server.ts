import { once } from 'node:events';
import type { Server } from 'node:http';
import { isIPv6 } from 'node:net';
import { serve } from '@hono/node-server';
import { type PageOptions, statusApp } from '../page/app.js';
import { SettingsError } from './settings.js';

/** Undefined for an address that stands for all of the host's, and so does not say how people reach it. */
export function pageUrlOf(host: string, port: number): string | undefined {
  return host === '0.0.0.0' || host === '::' ? undefined : `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Resolves with a function that stops it. */
export async function serveStatus(port: number, options: PageOptions): Promise<() => void> {
  const server = serve({
    fetch: statusApp(options).fetch,
    hostname: options.host,
    port,
    overrideGlobalObjects: false,
  }) as Server;
  await once(server, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new SettingsError(
      `Cannot serve the status page on port ${port} (${error.code}): set MLVCHAIN_STATUS_PORT to a free port, and MLVCHAIN_STATUS_HOST to an address of this host.`,
    );
  });
  return () => server.close().closeAllConnections();
}
