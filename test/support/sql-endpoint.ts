import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { createSecureContext, TLSSocket } from 'node:tls';
import { onTestFinished } from 'vitest';
import type { SqlRow, SqlSession } from '../../fabric/sql/session.js';

export interface EndpointOptions {
  query?: SqlSession['query'];
  /** Refuses each login with this error. */
  refusal?: { number: number; message: string };
  /** Sends each login on to this port, as Fabric's gateway does. */
  redirectTo?: number;
  encrypt?: boolean;
}

const Packet = { rpc: 3, reply: 4, token: 8, login: 16, prelogin: 18 };

const bytes = (...parts: (Buffer | number[])[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const u16 = (n: number) => [n & 255, n >> 8];
const u32 = (n: number) => [...u16(n & 65_535), ...u16(n >>> 16)];
const ucs2 = (text: string) => Buffer.from(text, 'ucs2');
const sized = (type: number, body: Buffer) => bytes([type], u16(body.length), body);
const DONE = bytes([0xfd], Buffer.alloc(12));
const LOGIN_ACK = bytes(sized(0xad, bytes([1, 0x74, 0, 0, 4, 0], u32(0))), [0xae, 2], u32(0), [0xff]);

/** Just enough TDS for the real driver, on loopback: TLS, an Entra login, a redirect, and queries answered as text. */
export async function sqlEndpoint({
  query = async () => [],
  refusal,
  redirectTo,
  encrypt = true,
}: EndpointOptions = {}) {
  const logins: { database: string; token?: string }[] = [];
  const sockets = new Set<Socket>();
  const { key, cert } = certificate;

  function serve(socket: Socket): void {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    let out: Duplex = socket;
    let handshaking = true;
    const reply = (...parts: Buffer[]) => out.write(packet(Packet.reply, bytes(...parts)));
    // The TLS handshake travels inside packets; after it, packets travel inside TLS.
    const wire = new Duplex({
      read() {},
      write(chunk, _, done) {
        socket.write(handshaking ? packet(Packet.prelogin, chunk) : chunk);
        done();
      },
    });
    const receive = async (type: number, body: Buffer) => {
      if (type === Packet.prelogin && out !== socket) return wire.push(body);
      if (type === Packet.prelogin) {
        reply(bytes([1, 0, 6, 0, 1, 0xff, encrypt ? 1 : 2]));
        if (!encrypt) return;
        out = new TLSSocket(wire, { isServer: true, secureContext: createSecureContext({ key, cert }) });
        return out.on('error', () => {}).on('data', messages(receive));
      }
      if (type === Packet.login) {
        const at = body.readUInt16LE(68);
        logins.push({ database: body.toString('ucs2', at, at + 2 * body.readUInt16LE(70)) });
        return reply(askForToken(), DONE);
      }
      if (type === Packet.token) {
        Object.assign(logins.at(-1) ?? {}, { token: body.toString('ucs2', 8) });
        if (refusal) return reply(error(refusal), DONE);
        return reply(LOGIN_ACK, redirectTo ? redirect(redirectTo) : bytes(), DONE);
      }
      if (type !== Packet.rpc) return reply(DONE);
      const { statement = '', params: _, ...values } = parametersOf(body);
      reply(await query(statement, values).then(resultSet, error), DONE);
    };
    const inTheClear = messages(receive);
    socket.on('data', (chunk: Buffer) => {
      const APPLICATION_DATA = 0x17;
      if (chunk[0] === APPLICATION_DATA && out !== socket) handshaking = false;
      if (handshaking) inTheClear(chunk);
      else wire.push(chunk);
    });
  }

  const server = createServer({ noDelay: true }, serve).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const hangUp = () => [...sockets].map((socket) => socket.destroy());
  onTestFinished(() => void (server.close() && hangUp()));
  const { port } = server.address() as AddressInfo;
  return { host: `localhost,${port}`, port, ca: cert, logins, sockets, hangUp };
}

function packet(type: number, body: Buffer): Buffer {
  return bytes([type, 1], u16(body.length + 8).reverse(), [0, 0, 1, 0], body);
}

/** Joins packets into messages. */
function messages(receive: (type: number, body: Buffer) => void): (chunk: Buffer) => void {
  let [pending, body] = [bytes(), bytes()];
  return (chunk) => {
    pending = bytes(pending, chunk);
    while (pending.length >= 8 && pending.length >= pending.readUInt16BE(2)) {
      const [type, status, length] = [pending.readUInt8(0), pending.readUInt8(1), pending.readUInt16BE(2)];
      [body, pending] = [bytes(body, pending.subarray(8, length)), pending.subarray(length)];
      if (status % 2 === 0) continue;
      receive(type, body);
      body = bytes();
    }
  };
}

/** The `nvarchar` parameters of a call to `sp_executesql`. */
function parametersOf(body: Buffer): Record<string, string> {
  const values: Record<string, string> = {};
  for (let at = body.readUInt32LE(0) + 6; at < body.length; ) {
    const nameEnd = at + 1 + 2 * body.readUInt8(at);
    const valueEnd = nameEnd + 11 + body.readUInt16LE(nameEnd + 9);
    values[body.toString('ucs2', at + 3, nameEnd)] = body.toString('ucs2', nameEnd + 11, valueEnd);
    at = valueEnd;
  }
  return values;
}

function resultSet(rows: SqlRow[]): Buffer {
  const names = Object.keys(rows[0] ?? {});
  const column = (name: string) => bytes(u32(0), u16(1), [0xe7], u16(8000), Buffer.alloc(5), [name.length], ucs2(name));
  const cell = (value: unknown) => (value === null ? u16(0xffff) : bytes(u16(2 * `${value}`.length), ucs2(`${value}`)));
  const data = rows.map((row) => bytes([0xd1], ...Object.values(row).map(cell)));
  return bytes([0x81], u16(names.length), ...names.map(column), ...data);
}

function error({ number = 50_000, message }: { number?: number; message: string }): Buffer {
  return sized(0xaa, bytes(u32(number), [1, 16], u16(message.length), ucs2(message), [0, 0], u32(1)));
}

function askForToken(): Buffer {
  const url = ucs2('https://localhost/');
  const body = bytes(u32(2), ...[1, 2].map((id) => bytes([id], u32(url.length), u32(22))), url);
  return bytes([0xee], u32(body.length), body);
}

function redirect(port: number): Buffer {
  const route = bytes([0], u16(port), u16('localhost'.length), ucs2('localhost'));
  return sized(0xe3, bytes([20], u16(route.length), route, u16(0)));
}

/** Self-signed for `localhost`, and made afresh so that the repository holds no private key. */
const certificate = (() => {
  const der = (tag: number, ...parts: Buffer[]) => {
    const body = bytes(...parts);
    return bytes([tag], body.length < 128 ? [body.length] : [0x81, body.length], body);
  };
  const hex = (text: string) => Buffer.from(text, 'hex');
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = der(0x30, hex('06082a8648ce3d040302'));
  const name = der(0x30, der(0x31, der(0x30, hex('0603550403'), der(0x0c, Buffer.from('localhost')))));
  const validity = der(0x30, ...['200101000000Z', '491231000000Z'].map((time) => der(0x17, Buffer.from(time))));
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  const unsigned = der(0x30, hex('020101'), ecdsaWithSha256, name, validity, name, spki);
  const body = bytes(unsigned, ecdsaWithSha256, der(0x03, hex('00'), sign('sha256', unsigned, privateKey)));
  const cert = new X509Certificate(bytes([0x30, 0x82], u16(body.length).reverse(), body)).toString();
  return { cert, key: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
})();
