import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type PageOptions, statusApp } from '../page/app.js';
import { SettingsError } from './settings.js';

export interface StatusServer {
  /** Undefined on an address that stands for all of the host's, and so does not say how people reach it. */
  url?: string;
  /** Until then, it answers 503. */
  serve(options: Omit<PageOptions, 'host'>): void;
  close(): void;
}

/** Takes the first of `ports` that is free, where 0 is any. */
export async function openStatusServer(host: string, [port, ...others]: readonly number[]): Promise<StatusServer> {
  let answer: RequestListener = (_, response) => response.writeHead(503).end('The worker is starting.');
  const server = createServer((request, response) => answer(request, response)).listen(port, host);
  try {
    await once(server, 'listening');
  } catch (error) {
    if (others.length > 0) return openStatusServer(host, others);
    throw new SettingsError(
      `Cannot serve the status page on port ${port} (${Object(error).code}): set MLVCHAIN_STATUS_PORT to a free port, and MLVCHAIN_STATUS_HOST to an address of this host.`,
    );
  }
  const address = `${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return {
    url: host === '0.0.0.0' || host === '::' ? undefined : `http://${address}`,
    serve(options) {
      answer = getRequestListener(statusApp({ ...options, host }).fetch, { overrideGlobalObjects: false });
    },
    close: () => server.close().closeAllConnections(),
  };
}
