import type { Identity } from '../identity.js';
import type { Item } from '../item.js';
import type { Tenant } from '../tenant.js';
import { selfSignedCertificate } from './certificate.js';
import { type SqlServer, type SqlServerOptions, startSqlServer } from './server.js';
import { runQuery } from './sqlite.js';
import { sqlTables } from './views.js';

/** One login to a SQL endpoint that got as far as sending its token. */
export interface SqlLogin {
  at: number;
  database: string;
  token: string;
  /** Why it failed, if it did. */
  refusal?: string;
  /** Live. */
  queries: string[];
}

const SQL_AUDIENCE = 'https://database.windows.net';
const LOGIN_FAILED = 18_456;

/** Each workspace has a server of its own, as in Fabric, since a login names only the lakehouse. It starts on first use. */
export class SqlEndpoints {
  readonly logins: SqlLogin[] = [];
  readonly #tenant: Tenant;
  readonly #identity: Identity;
  readonly #closed: AbortSignal;
  readonly #addresses = new Map<string, Promise<string>>();
  readonly #servers: SqlServer[] = [];

  constructor(tenant: Tenant, identity: Identity, closed: AbortSignal) {
    this.#tenant = tenant;
    this.#identity = identity;
    this.#closed = closed;
    closed.addEventListener('abort', () => this.#close());
  }

  /** It has the certificate too, which is new each time and so in no trust store. */
  connectionString({ workspaceId }: Item): Promise<string> {
    const address = this.#addresses.get(workspaceId) ?? this.#start(workspaceId);
    this.#addresses.set(workspaceId, address);
    return address;
  }

  async #start(workspaceId: string): Promise<string> {
    const { certificate, key } = selfSignedCertificate();
    const server = await startSqlServer({ certificate, key, login: this.#loginTo(workspaceId) });
    this.#servers.push(server);
    if (this.#closed.aborted) this.#close();
    return `localhost,${server.port};ServerCertificate=${certificate.raw.toString('base64')}`;
  }

  #loginTo(workspaceId: string): SqlServerOptions['login'] {
    return (database) => (token) => {
      const login: SqlLogin = { at: Date.now(), database, token, queries: [] };
      this.logins.push(login);
      const items = this.#tenant.workspaces.get(workspaceId)?.items ?? [];
      const views = items.find(({ type, name }) => type === 'Lakehouse' && name === database)?.views;
      const fault = this.#identity.faultOf(token, SQL_AUDIENCE);
      if (fault || !views || views.contents.refuseSqlLogin) {
        login.refusal = `Login failed: ${fault ?? 'the database was not found, or this identity may not connect to it'}`;
        return { refusal: { number: LOGIN_FAILED, message: login.refusal } };
      }
      return {
        query: (sql, parameters) => {
          login.queries.push(sql);
          return runQuery(sqlTables(views, this.#tenant.settings.clockOffsetMs), sql, parameters);
        },
      };
    };
  }

  #close(): void {
    for (const server of this.#servers.splice(0)) server.close();
  }
}
