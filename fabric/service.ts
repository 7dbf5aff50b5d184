import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { Deadline } from './deadline.js';
import { exchange, type Outgoing } from './exchange.js';
import { FabricError, withChanges } from './fabric-error.js';
import { optional, readableEntries } from './fields.js';
import { type PrivateLinkWorkspaces, workspaceBase } from './private-links.js';
import { isIdentityQuota, type Reply } from './reply.js';
import type { Priority, RequestBudget } from './request-budget.js';
import type { Tokens } from './tokens.js';

export interface CallOptions {
  /** Once it has aborted, nothing more is sent. */
  signal?: AbortSignal;
  /** @internal Matters only under `requestsPerMinute`. Default `urgent`. */
  priority?: Priority;
}

/** `path` follows the service's base. There is an `error` where there was no reply. */
export type ExchangeListener = (
  exchange: { service: string; method: string; path: string; body?: Outgoing['body']; sentAt: number } & (
    | { reply: Reply }
    | { error: FabricError }
  ),
) => void;

interface ServiceParts {
  name: string;
  url: string;
  privateLinks: PrivateLinkWorkspaces;
  allows(workspaceId: string): boolean;
  scope: string;
  tokens: Tokens;
  budget: RequestBudget;
  timeoutMs: number;
  dispatcher?: Dispatcher;
  onExchange?: ExchangeListener;
}

interface Request extends Pick<Outgoing, 'method' | 'body' | 'headers' | 'readBody'> {
  path: string;
  /** In place of the service's own. The caller has checked that the token may go there. */
  base?: string;
  /** The workspace that it concerns, where the path does not say. */
  workspaceId?: string;
  /** How long the service may hold it, on top of the usual time. */
  holdMs?: number;
  /** Part of a call that the budget has already admitted. */
  followUp?: boolean;
}

const PAGE_LIMIT = 1000;

/** The one path that every request takes, to Fabric, Power BI or OneLake. */
export class Service {
  readonly #parts: ServiceParts;

  constructor(parts: ServiceParts) {
    this.#parts = parts;
  }

  /** Returns a 2xx reply, or throws a `FabricError`. */
  send(request: Request, { signal, priority = 'urgent' }: CallOptions = {}): Promise<Reply> {
    return Deadline.run(this.#parts.timeoutMs + (request.holdMs ?? 0), signal, async (deadline) => {
      try {
        return await this.#attempt(request, priority, deadline);
      } catch (error) {
        if (!(error instanceof FabricError) || error.kind !== 'unauthenticated') throw error;
      }
      // A request whose token was rejected did nothing, so even a start is safe to send again.
      return this.#attempt({ ...request, followUp: true }, priority, deadline).catch((error: unknown) => {
        throw error instanceof FabricError ? withChanges(error, { sent: true }) : error;
      });
    });
  }

  async get<T>(path: string, schema: z.ZodType<T>, options?: CallOptions): Promise<T> {
    return (await this.send({ method: 'GET', path }, options)).read(schema);
  }

  /** Reads every page. `continuationUri` is not used, so that the token goes only to our own base. */
  async list<T extends { id: string }>(
    path: string,
    entry: z.ZodType<T>,
    options?: CallOptions,
  ): Promise<{ entries: T[]; listedAt?: number }> {
    const page = z.object({
      value: readableEntries(entry),
      continuationToken: z.string().nullish(),
      continuationUri: optional(z.string()),
    });
    // A list that grows while it is read shows an entry on two pages.
    const entries = new Map<string, T>();
    const followed = new Set<string>();
    let reply = await this.send({ method: 'GET', path }, options);
    const listedAt = reply.date;
    for (;;) {
      const { value, continuationToken, continuationUri } = reply.read(page);
      for (const one of value) entries.set(one.id, one);
      const token = continuationToken || /[?&]continuationToken=([^&#]+)/.exec(continuationUri ?? '')?.[1];
      if (!token) return { entries: [...entries.values()], listedAt };
      if (followed.has(token) || followed.size >= PAGE_LIMIT) {
        throw reply.unusable('EndlessList', `The list had not ended after ${followed.size + 1} pages.`);
      }
      followed.add(token);
      const next = `${path}${path.includes('?') ? '&' : '?'}continuationToken=${encodedOnce(token)}`;
      reply = await this.send({ method: 'GET', path: next, followUp: true }, options);
    }
  }

  async #attempt(request: Request, priority: Priority, deadline: Deadline): Promise<Reply> {
    const {
      method,
      path,
      body,
      headers,
      readBody,
      followUp,
      workspaceId = /^\/workspaces\/([^/?]+)/.exec(path)?.[1],
    } = request;
    const { name, scope, tokens, budget, dispatcher, onExchange } = this.#parts;
    this.#requireAllowed(workspaceId ?? /^\/groups\/([^/?]+)/.exec(path)?.[1]);
    const url = request.base ?? workspaceBase(this.#parts.url, workspaceId, this.#parts.privateLinks);
    // The token comes first, since a pause may begin while we wait for it.
    const token = await tokens.get(scope, deadline);
    if (followUp) budget.count();
    else this.#admit(priority);
    const sent = { service: name, method, path, body, sentAt: Date.now() };
    const outgoing = { method, url: url + path, body, headers, readBody, token, dispatcher };
    const reply = await exchange(outgoing, deadline).catch((error: unknown) => {
      if (error instanceof FabricError) onExchange?.({ ...sent, error });
      throw error;
    });
    onExchange?.({ ...sent, reply });
    if (reply.ok) return reply;
    const error = reply.toError();
    if (isIdentityQuota(error)) budget.pause(name, error.retryAfterMs);
    if (error.kind === 'unauthenticated') tokens.drop(scope, token);
    throw error;
  }

  #requireAllowed(workspaceId: string | undefined): void {
    if (workspaceId === undefined || this.#parts.allows(workspaceId)) return;
    const message = `Workspace ${workspaceId} is not among MLVCHAIN_WORKSPACES. Add it there, or name another.`;
    throw new FabricError({ kind: 'refused', code: 'WorkspaceNotAllowed', message, sent: false });
  }

  #admit(priority: Priority): void {
    const { name, budget } = this.#parts;
    const retryAfterMs = budget.admit(name, priority);
    if (retryAfterMs === 0) return;
    const message = `The call was held back to stay within ${name}'s request limits.`;
    throw new FabricError({ kind: 'paced', code: 'Paced', message, retryAfterMs, sent: false });
  }
}

// Fabric's tokens come percent-encoded already; one that does not must still survive the query string.
function encodedOnce(token: string): string {
  return new URLSearchParams({ token })
    .toString()
    .slice('token='.length)
    .replace(/%25(?=[\da-f]{2})/gi, '%');
}
