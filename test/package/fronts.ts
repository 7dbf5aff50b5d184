// What stands between a worker and its services in production, on loopback.
import { once } from 'node:events';
import { mkdtemp, readFile } from 'node:fs/promises';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import * as net from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import * as tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { run } from './programs.js';

/** A private authority, and one certificate from it that serves both servers and clients. */
export async function makeCertificates(scratch: string) {
  const folder = await mkdtemp(join(scratch, 'tls-'));
  const issue = (name: string, more: string) =>
    run(
      folder,
      `openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`
        .trim()
        .split(' '),
    );
  await issue('ca', '');
  await issue(
    'leaf',
    '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost',
  );
  const paths = { ca: join(folder, 'ca.pem'), cert: join(folder, 'leaf.pem'), key: join(folder, 'leaf.key') };
  const [ca, cert, key] = await Promise.all(Object.values(paths).map((path) => readFile(path)));
  return { paths, pems: { ca, cert, key } };
}

async function listen(server: net.Server): Promise<number> {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as net.AddressInfo).port;
}

function splice(socket, port: number): void {
  pipeline(socket, net.connect(port, '127.0.0.1'), socket, () => {});
}

/** Adds TLS to a plain server, and resolves with its own port. */
export function tlsFront(options: tls.TlsOptions, port: number): Promise<number> {
  return listen(tls.createServer(options, (socket) => splice(socket, port)));
}

/** The only way to `port`, which it serves under any name. `tunnels` has what was asked for. */
export async function connectProxy(port: number) {
  const tunnels: { to?: string; authorization?: string }[] = [];
  const server = http.createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push({ to: url, authorization: headers['proxy-authorization'] });
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, port);
  });
  return { tunnels, port: await listen(server) };
}

/** Passes gRPC calls over TLS on to a plain server, if they bear the key. */
export function apiKeyFront(options: tls.TlsOptions, address: string, apiKey: string): Promise<number> {
  const upstream = http2.connect(`http://${address}`).on('error', () => {});
  onTestFinished(() => upstream.destroy());
  const server = http2.createSecureServer(options).on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== `Bearer ${apiKey}`) {
      stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '16' }, { endStream: true });
      return;
    }
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => {
      trailers = received;
    });
    call.on('response', (response) => {
      if (stream.destroyed) return;
      const endStream = 'grpc-status' in response;
      stream.respond(response, { endStream, waitForTrailers: !endStream });
      if (!endStream) call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(http2.constants.NGHTTP2_CANCEL)).pipe(call);
  });
  return listen(server);
}
