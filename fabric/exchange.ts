import type { Dispatcher } from 'undici';
import type { Deadline } from './deadline.js';
import { FabricError } from './fabric-error.js';
import { sanitized } from './failure.js';
import { Reply } from './reply.js';

const BODY_LIMIT_BYTES = 16 * 2 ** 20;
const ERROR_BODY_LIMIT_BYTES = 2 ** 20;
// Other TLS errors can also come after the request has left.
const SET_UP_CODES =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UND_ERR_PRX_|ERR_TLS_CERT_|CERT_|UNABLE_TO_|(DEPTH_ZERO_)?SELF_SIGNED_|ERR_SSL_(WRONG_VERSION|.*HANDSHAKE_FAILURE))/;

export type BodyReader = (chunks: AsyncIterable<Uint8Array>) => Promise<void>;

export interface Outgoing {
  method: 'GET' | 'HEAD' | 'POST' | 'PATCH' | 'DELETE';
  url: string;
  /** A string is JSON already. */
  body?: object | string;
  headers?: Record<string, string>;
  /** Takes the body of a 200 as it arrives, so that the reply holds none. */
  readBody?: BodyReader;
  token: string;
  dispatcher?: Dispatcher;
}

/** One HTTP request and its whole reply, of any status. It throws only when there is no reply to read. */
export async function exchange(outgoing: Outgoing, deadline: Deadline): Promise<Reply> {
  const { method, url, body, token, dispatcher } = outgoing;
  // Loading undici installs a global dispatcher, which merely importing this package must not do.
  const { request } = await import('undici');
  if (deadline.signal.aborted) throw deadline.error(false);
  try {
    // While it is connecting, undici does not report an abort; but it checks for one before it writes.
    const response = await deadline.race(
      request(url, {
        method,
        dispatcher,
        signal: deadline.signal,
        headers: {
          ...outgoing.headers,
          authorization: `Bearer ${token}`,
          accept: 'application/json',
          'user-agent': 'mlvchain',
          ...(body !== undefined && { 'content-type': 'application/json' }),
        },
        body: typeof body === 'object' ? JSON.stringify(body) : body,
        // The deadline is the one limit. undici's own would end a sync that Fabric holds for over five minutes.
        headersTimeout: 0,
      }),
    );
    const { statusCode: status, headers } = response;
    if (status === 200 && outgoing.readBody) {
      // A reader that stops early aborts the body, which undici reports as an error.
      response.body.on('error', () => {});
      await outgoing.readBody(response.body).finally(() => response.body.destroy());
      return new Reply(status, headers, '');
    }
    const failed = status >= 300;
    const text = await readText(response.body, failed ? ERROR_BODY_LIMIT_BYTES : BODY_LIMIT_BYTES).catch((error) => {
      // The headers of an error or an accepted start say what matters, even if the body then breaks off.
      if (failed || status === 202) return '';
      throw error;
    });
    return new Reply(status, headers, failed ? withoutToken(text, token) : text);
  } catch (error) {
    if (error instanceof FabricError) throw error;
    throw deadline.signal.aborted ? deadline.error(true) : networkError(error, outgoing);
  }
}

/** Undefined if there is more than the limit. */
export async function bytesUpTo(body: AsyncIterable<Uint8Array>, limitBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > limitBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readText(body: AsyncIterable<Uint8Array>, limitBytes: number): Promise<string> {
  const bytes = await bytesUpTo(body, limitBytes);
  if (bytes) return new TextDecoder().decode(bytes);
  const message = `The reply is larger than ${limitBytes / 2 ** 20} MiB.`;
  throw new FabricError({ kind: 'unavailable', code: 'ReplyTooLarge', message, sent: true });
}

// A test token as short as "x" would match ordinary words.
function withoutToken(text: string, token: string): string {
  return token.length < 8 ? text : text.replaceAll(token, '[token]');
}

function networkError(thrown: unknown, { url, token }: Outgoing): FabricError {
  // A host with several addresses fails once for each.
  const first: unknown = thrown instanceof AggregateError ? thrown.errors[0] : thrown;
  const error: NodeJS.ErrnoException = first instanceof Error ? first : new Error(String(first));
  const code = typeof error.code === 'string' ? error.code : 'NetworkError';
  const neverLeft =
    SET_UP_CODES.test(code) ||
    error.message.includes('when HTTP Tunneling') ||
    error.syscall === 'connect' ||
    error.syscall === 'getaddrinfo' ||
    error.message.includes('before secure TLS connection was established');
  const { host } = new URL(url);
  const what = neverLeft ? `Could not connect to ${host}` : `The connection to ${host} broke`;
  const message = `${what}: ${sanitized(withoutToken(error.message, token), 300)}`;
  return new FabricError({ kind: 'unavailable', code, message, sent: !neverLeft });
}
