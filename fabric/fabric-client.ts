import type { TokenCredential } from '@azure/identity';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { Deadline } from './deadline.js';
import { Definitions } from './definitions.js';
import { checked } from './fields.js';
import { Items, Workspaces } from './items.js';
import { Jobs } from './jobs.js';
import { OneLake } from './onelake.js';
import { OneLakeHost, oneLakeBase } from './onelake-hosts.js';
import type { PrivateLinkWorkspaces } from './private-links.js';
import { RequestBudget } from './request-budget.js';
import { baseUrl } from './routes.js';
import { Schedules } from './schedules.js';
import { SemanticModels } from './semantic-models.js';
import { type CallOptions, type ExchangeListener, Service } from './service.js';
import { Shortcuts } from './shortcuts.js';
import { SqlEndpoints } from './sql-endpoints.js';
import { Tokens } from './tokens.js';

export interface FabricClientOptions {
  /** A credential, or a ready token. Default: `DefaultAzureCredential`, loaded when the first token is needed. */
  credential?: TokenCredential | string;
  /** Default `https://api.fabric.microsoft.com/v1`. */
  url?: string;
  /** Default `https://api.powerbi.com/v1.0/myorg`. */
  powerBiUrl?: string;
  /** Default: each workspace's own endpoint, as Fabric gives it. */
  oneLakeUrl?: string;
  /** A ready token for `https://storage.azure.com`. Default: one from `credential`. */
  oneLakeToken?: string;
  /** The ids of the workspaces that are behind private links, or `all`. Each is called on its own host. */
  privateLinkWorkspaces?: PrivateLinkWorkspaces;
  /** Permits plain http beyond loopback, where it exposes the token. */
  allowHttp?: boolean;
  /** For a proxy or a private certificate authority. It must not retry or follow redirects. Default: undici's global one. */
  dispatcher?: Dispatcher;
  /** For one request: its token, the headers and the whole body. Default 20,000. */
  requestTimeoutMs?: number;
  /** Calls beyond this fail as `paced`. OneLake has a budget of its own, 20 times as large. Default: no limit. */
  requestsPerMinute?: number;
  /** The ids of the only workspaces that it will call. Default: any. */
  workspaces?: readonly string[];
  /** @internal Told of each request that left, without its token. */
  onExchange?: ExchangeListener;
}

export const DEFAULT_REQUEST_TIMEOUT_MS = 20_000;

// Microsoft publishes no quota for OneLake. With a worker's default, this checks 1,500 quiet tables a minute.
const ONELAKE_BUDGET_FACTOR = 20;

const checkedOptions = z.object({
  requestTimeoutMs: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .default(DEFAULT_REQUEST_TIMEOUT_MS),
  requestsPerMinute: z.number().min(1).optional(),
  privateLinkWorkspaces: z
    .union([z.literal('all'), z.array(z.guid().toLowerCase())], 'must be "all" or workspace ids')
    .default([]),
});

/** Fabric's REST API. It never sleeps or retries, except for one resend with a renewed token: errors say how long to wait. */
export class FabricClient {
  readonly workspaces: Workspaces;
  readonly items: Items;
  readonly jobs: Jobs;
  readonly definitions: Definitions;
  readonly schedules: Schedules;
  readonly sqlEndpoints: SqlEndpoints;
  readonly semanticModels: SemanticModels;
  readonly shortcuts: Shortcuts;
  readonly oneLake: OneLake;
  /** @internal Ids in lower case. Absent means any. */
  readonly allowedWorkspaces?: ReadonlySet<string>;
  readonly #tokens: Tokens;
  readonly #timeoutMs: number;

  constructor(options: FabricClientOptions = {}) {
    const {
      requestTimeoutMs: timeoutMs,
      requestsPerMinute,
      privateLinkWorkspaces: privateLinks,
    } = checked(checkedOptions, options, 'Fabric client set-up');
    const { dispatcher, onExchange, allowHttp = false } = options;
    this.allowedWorkspaces = options.workspaces && new Set(options.workspaces.map((id) => id.toLowerCase()));
    const tokens = new Tokens(options.credential, timeoutMs);
    const budgetOf = (factor: number): RequestBudget =>
      new RequestBudget(requestsPerMinute && requestsPerMinute * factor, () => performance.now());
    const shared = { tokens, budget: budgetOf(1) };
    const service = (name: string, url: string, scope: string, own = shared): Service =>
      new Service({
        name,
        url: baseUrl(url, name, allowHttp),
        privateLinks,
        allows: (workspaceId) => this.allowedWorkspaces?.has(workspaceId.toLowerCase()) ?? true,
        scope,
        ...own,
        timeoutMs,
        dispatcher,
        onExchange,
      });

    const fabricUrl = baseUrl(options.url ?? 'https://api.fabric.microsoft.com/v1', 'Fabric', allowHttp);
    const fabric = service('Fabric', fabricUrl, 'https://api.fabric.microsoft.com/.default');
    const powerBi = service(
      'Power BI',
      options.powerBiUrl ?? 'https://api.powerbi.com/v1.0/myorg',
      'https://analysis.windows.net/powerbi/api/.default',
    );
    const oneLakeUrl = options.oneLakeUrl === undefined ? undefined : baseUrl(options.oneLakeUrl, 'OneLake', allowHttp);
    // Each of its requests names its own base.
    const storage = service('OneLake', oneLakeUrl ?? fabricUrl, 'https://storage.azure.com/.default', {
      tokens: options.oneLakeToken === undefined ? tokens : new Tokens(options.oneLakeToken, timeoutMs),
      budget: budgetOf(ONELAKE_BUDGET_FACTOR),
    });
    this.oneLake = new OneLake(storage, async (workspaceId, call) => {
      if (oneLakeUrl !== undefined) return new OneLakeHost(oneLakeUrl, { isSet: true });
      const ownEndpoints = privateLinks === 'all' || privateLinks.includes(workspaceId);
      const workspace = await this.workspaces.get(workspaceId, { ...call, ownEndpoints });
      return new OneLakeHost(oneLakeBase(workspace.oneLakeUrl, fabricUrl));
    });
    this.workspaces = new Workspaces(fabric);
    this.items = new Items(fabric);
    this.jobs = new Jobs(fabric);
    this.definitions = new Definitions(fabric);
    this.schedules = new Schedules(fabric);
    this.shortcuts = new Shortcuts(fabric);
    this.sqlEndpoints = new SqlEndpoints(fabric);
    this.semanticModels = new SemanticModels(powerBi);
    this.#tokens = tokens;
    this.#timeoutMs = timeoutMs;
  }

  /** @internal A token for any scope, from the client's credential and cache. A ready token is returned whatever the scope. */
  token(scope: string, options: CallOptions = {}): Promise<string> {
    return Deadline.run(this.#timeoutMs, options.signal, (deadline) => this.#tokens.get(scope, deadline));
  }
}
