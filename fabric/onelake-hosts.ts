// Which host serves a workspace's OneLake. Get Workspace names one. A token follows, so the name is checked first.
import { FabricError } from './fabric-error.js';
import { shortName } from './failure.js';
import { isPublicCloud } from './private-links.js';

const GLOBAL = 'https://onelake.dfs.fabric.microsoft.com';
// Global, regional, or a workspace's own. Microsoft writes the last both with and without "onelake.".
const MICROSOFT = /^https:\/\/(([a-z\d]+-)?onelake|[\da-f]{32}\.z[\da-f]{2}(\.onelake)?)\.dfs\.fabric\.microsoft\.com$/;
const REGIONAL = /^https:\/\/[a-z\d]+-onelake\.dfs\.fabric\.microsoft\.com$/;

/** The base for a workspace's OneLake calls: one of Microsoft's hosts, or the host that Fabric's API is set to. */
export function oneLakeBase(reported: string | undefined, fabricUrl: string): string {
  if (reported === undefined && isPublicCloud(fabricUrl)) return GLOBAL;
  const url = reported !== undefined && URL.canParse(reported) ? new URL(reported) : undefined;
  if (url && MICROSOFT.test(url.origin)) return url.origin;
  if (url?.origin === new URL(fabricUrl).origin) return `${url.origin}${url.pathname.replace(/\/+$/, '')}`;
  const cause = url?.host
    ? `Fabric gave ${shortName(url.host)} as the workspace's OneLake endpoint, and mlvchain sends no token to a host that it does not know`
    : 'Fabric gave no OneLake endpoint for the workspace';
  const message = `${cause}. Set ONELAKE_URL to the right address.`;
  throw new FabricError({ kind: 'refused', code: 'UnknownOneLakeHost', message, sent: false });
}

/**
 * A tenant-level private link serves only the global host, and nothing tells of such a link. So that host stands in for a
 * regional one that has never answered. It comes second, since it may route a call outside the region.
 */
export class OneLakeHost {
  readonly #named: string;
  #answered?: string;
  #globalFirst = false;

  /** A host that the user has set is the only one. */
  constructor(named: string, { isSet = false } = {}) {
    this.#named = named;
    if (isSet || !REGIONAL.test(named)) this.#answered = named;
  }

  async send<Result>(sendTo: (base: string) => Promise<Result>): Promise<Result> {
    if (this.#answered) return sendTo(this.#answered);
    const failures: FabricError[] = [];
    for (const base of this.#globalFirst ? [GLOBAL, this.#named] : [this.#named, GLOBAL]) {
      try {
        const result = await sendTo(base);
        this.#answered ??= base;
        return result;
      } catch (error) {
        if (!(error instanceof FabricError) || !mayBeShutOut(error)) throw error;
        // A host that hangs can use up all of a caller's time, so the next call begins with the other.
        this.#globalFirst = base !== GLOBAL;
        if (error.code === 'Aborted') throw error;
        failures.push(error);
      }
    }
    // A refusal says more than a host that cannot be reached.
    throw failures.find(({ status }) => status !== undefined) ?? failures.at(-1);
  }
}

function mayBeShutOut({ kind, status, code, sent }: FabricError): boolean {
  return status === 403 || (kind === 'unavailable' && status === undefined && (sent || code !== 'Aborted'));
}
