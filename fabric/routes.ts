import { invalidInput } from './fabric-error.js';

export interface ItemRef {
  workspaceId: string;
  itemId: string;
}

/** A path in which each value stays one segment, whatever it holds. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(segment));
}

export function itemRoute({ workspaceId, itemId }: ItemRef, collection = 'items'): string {
  return route`/workspaces/${workspaceId}/${collection}/${itemId}`;
}

/** Checks a service's address, and drops its trailing slash. Errors leave the address out: it may hold a password. */
export function baseUrl(text: string, service: string, allowHttp: boolean): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw invalidInput(`The ${service} URL must begin with https://.`);
  if (url.username || url.password || url.search || url.hash) {
    throw invalidInput(`The ${service} URL must have no user name, password, query or fragment.`);
  }
  if (url.protocol === 'http:' && !allowHttp && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw invalidInput(
      `Plain http would expose the token on its way to ${url.host}: use https for the ${service} URL.`,
    );
  }
  return `${url.origin}${url.pathname.replace(/\/+$/, '')}`;
}

// No encoding protects "." and "..": URLs resolve them even as %2E.
function segment(value: string): string {
  if (typeof value !== 'string' || /^\.{0,2}$|\p{Cs}/u.test(value)) throw invalidInput(`"${value}" is not an id.`);
  return encodeURIComponent(value);
}
