import { z } from 'zod';
import type { BodyReader } from './exchange.js';
import { FabricError, invalidInput, withChanges } from './fabric-error.js';
import { optional } from './fields.js';
import type { OneLakeHost } from './onelake-hosts.js';
import { isIdentityQuota, type Reply } from './reply.js';
import { MAX_PAUSE_MS } from './request-budget.js';
import { httpDate } from './retry-after.js';
import { type ItemRef, route } from './routes.js';
import type { CallOptions, Service } from './service.js';

export interface OneLakeEntry {
  /** Within the folder that was listed. */
  name: string;
  isFolder: boolean;
}

/** Times are epoch milliseconds of OneLake's clock, in whole seconds. */
export interface OneLakeFile {
  etag: string;
  modifiedAt?: number;
  repliedAt?: number;
}

export interface OneLakeCallOptions extends CallOptions {
  /** @internal Part of a reading that the budget has already admitted. */
  followUp?: boolean;
  /** @internal Asked once, if a listing has a second page. With false, the first will do. */
  needsRest?(): Promise<boolean>;
}

type FindHost = (workspaceId: string, options: CallOptions) => Promise<OneLakeHost>;

// A workspace's endpoint changes only if it is moved or its public access is turned off.
const ENDPOINT_LIFE_MS = 60 * 60_000;
const PAGE_LIMIT = 200;
const HEADERS = { 'x-ms-version': '2021-06-08' };

// An entry that cannot be read fails the listing: it might be the newest commit.
const page = z.object({
  paths: z.array(z.object({ name: z.string(), isDirectory: optional(z.union([z.string(), z.boolean()])) })),
});

/** Reads the files of an item. A path is relative to the item, as in `Tables/dbo/orders`. What is missing is `undefined`. */
export class OneLake {
  readonly #service: Service;
  readonly #findHost: FindHost;
  readonly #hosts = new Map<string, { host: Promise<OneLakeHost>; expiresAt: number }>();
  /** By workspace, since it is one capacity that is overloaded, and the tables of others can still be read. */
  readonly #busy = new Map<string, { error: FabricError; until: number }>();

  constructor(service: Service, findHost: FindHost) {
    this.#service = service;
    this.#findHost = findHost;
  }

  /** What a folder holds directly, in no particular order. */
  async list(ref: ItemRef, folder: string, options: OneLakeCallOptions = {}): Promise<OneLakeEntry[] | undefined> {
    const directory = pathIn(ref, folder);
    const path = `${route`/${ref.workspaceId}`}?resource=filesystem&recursive=false&directory=${directory}`;
    const entries: OneLakeEntry[] = [];
    const followed = new Set<string>();
    let reply = await this.#send(ref, { method: 'GET', path }, options);
    while (reply) {
      for (const { name, isDirectory } of reply.read(page).paths) {
        entries.push({ name: name.slice(name.lastIndexOf('/') + 1), isFolder: String(isDirectory) === 'true' });
      }
      const token = reply.header('x-ms-continuation');
      if (!token || (followed.size === 0 && (await options.needsRest?.()) === false)) return entries;
      if (followed.has(token) || followed.size >= PAGE_LIMIT) {
        throw reply.unusable('EndlessList', `The list had not ended after ${followed.size + 1} pages.`);
      }
      followed.add(token);
      const next = `${path}&continuation=${encodeURIComponent(token)}`;
      reply = await this.#send(ref, { method: 'GET', path: next }, { ...options, followUp: true });
    }
    return undefined;
  }

  async head(ref: ItemRef, file: string, options: OneLakeCallOptions = {}): Promise<OneLakeFile | undefined> {
    const reply = await this.#send(ref, { method: 'HEAD', path: fileRoute(ref, file) }, options);
    return reply && fileOf(reply);
  }

  /** Streams a file to `readBody`, which may stop early. Nothing else limits how much is read. */
  async read<Content>(
    ref: ItemRef,
    file: string,
    readBody: (chunks: AsyncIterable<Uint8Array>) => Promise<Content>,
    options: OneLakeCallOptions = {},
  ): Promise<(OneLakeFile & { content: Content }) | undefined> {
    let read: { content: Content } | undefined;
    const keep: BodyReader = async (chunks) => {
      read = { content: await readBody(chunks) };
    };
    const reply = await this.#send(ref, { method: 'GET', path: fileRoute(ref, file), readBody: keep }, options);
    if (!reply) return undefined;
    if (!read) throw reply.unusable('UnreadableReply', `The reply (HTTP ${reply.status}) did not hold the file.`);
    return { ...fileOf(reply), ...read };
  }

  async #send(
    { workspaceId }: ItemRef,
    request: { method: 'GET' | 'HEAD'; path: string; readBody?: BodyReader },
    { followUp, needsRest, ...options }: OneLakeCallOptions,
  ): Promise<Reply | undefined> {
    const key = workspaceId.toLowerCase();
    const host = await this.#hostOf(key, options);
    this.#requireNotBusy(key);
    return host.send(async (base) => {
      try {
        return await this.#service.send({ ...request, base, workspaceId, followUp, headers: HEADERS }, options);
      } catch (error) {
        if (!(error instanceof FabricError)) throw error;
        if (error.status === 404 && error.code !== 'CapacityNotActive') return undefined;
        this.#noteIfBusy(key, error);
        throw error;
      }
    });
  }

  // The budget pauses every workspace for the identity's quota.
  #noteIfBusy(workspaceId: string, error: FabricError): void {
    const { kind, status = 0, retryAfterMs } = error;
    if (!retryAfterMs || isIdentityQuota(error) || (status < 500 && kind !== 'throttled')) return;
    const until = performance.now() + Math.min(retryAfterMs, MAX_PAUSE_MS);
    if (until > (this.#busy.get(workspaceId)?.until ?? 0)) this.#busy.set(workspaceId, { error, until });
  }

  #requireNotBusy(workspaceId: string): void {
    const { error, until = 0 } = this.#busy.get(workspaceId) ?? {};
    const retryAfterMs = Math.ceil(until - performance.now());
    if (error && retryAfterMs > 0) throw withChanges(error, { retryAfterMs, sent: false });
  }

  // Many tables are read at once, and share one lookup. So it does not end with the caller that began it.
  #hostOf(workspaceId: string, { priority }: CallOptions): Promise<OneLakeHost> {
    const known = this.#hosts.get(workspaceId);
    if (known && Date.now() < known.expiresAt) return known.host;
    const host = this.#findHost(workspaceId, { priority });
    this.#hosts.set(workspaceId, { host, expiresAt: Date.now() + ENDPOINT_LIFE_MS });
    host.catch(() => this.#hosts.delete(workspaceId));
    return host;
  }
}

function fileRoute(ref: ItemRef, file: string): string {
  return `${route`/${ref.workspaceId}`}/${pathIn(ref, file)}`;
}

function pathIn({ itemId }: ItemRef, path: string): string {
  const names = path.split('/');
  // Storage reads a backslash as a slash.
  if (names.some((name) => /^\.{0,2}$|[\\\p{Cs}]/u.test(name)))
    throw invalidInput(`"${path}" is not a path in OneLake.`);
  return [route`${itemId}`, ...names.map(encodeURIComponent)].join('/');
}

function fileOf(reply: Reply): OneLakeFile {
  const etag = reply.header('etag')?.replace(/^(W\/)?"|"$/g, '');
  if (!etag || etag.length > 200) throw reply.unusable('MissingETag', 'The reply has no usable ETag.');
  return { etag, modifiedAt: httpDate(reply.header('last-modified')), repliedAt: reply.date };
}
