// Longer waits are surely mistakes, and would overflow a timer.
const LONGEST_MS = 24 * 3_600_000;

/** Milliseconds since 1970, from the date form that HTTP requires. `Date.parse` alone takes almost anything. */
export function httpDate(text: string | undefined): number | undefined {
  if (!text || !/^\w{3,9}, \d\d?[ -]\w{3}[ -]\d{2,4} \d\d:\d\d:\d\d GMT$/.test(text)) return undefined;
  const ms = Date.parse(text);
  return Number.isNaN(ms) ? undefined : ms;
}

/**
 * How long a reply asks us to wait. A point in time is measured against the reply's own `Date`, and is no use
 * without one: our clock and Fabric's may be minutes apart.
 */
export function readRetryAfter(reply: { retryAfter?: string; date?: string; message?: string }): number | undefined {
  const header = reply.retryAfter?.trim() ?? '';
  if (/^\d+(\.\d+)?$/.test(header)) return Math.min(Math.ceil(Number(header) * 1000), LONGEST_MS);
  const now = httpDate(reply.date);
  const until = httpDate(header) ?? blockedUntil(reply.message ?? '');
  if (now === undefined || until === undefined) return undefined;
  return Math.min(Math.max(0, until - now), LONGEST_MS);
}

// "Request is blocked by the upstream service until: 9/3/2025 6:54:11 AM (UTC)", month first.
function blockedUntil(message: string): number | undefined {
  const time = /until:?\s+(\d\d?\/\d\d?\/\d{4}\s\d\d?:\d\d:\d\d(?:\s[AP]M)?)/i.exec(message)?.[1];
  const ms = time ? Date.parse(`${time.replace(/\s/g, ' ')} UTC`) : Number.NaN;
  return Number.isNaN(ms) ? undefined : ms;
}
