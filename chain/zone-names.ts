// Which names of time zones a schedule takes, and what to write in place of the others.

import { WINDOWS_ZONES } from './windows-zones.js';
import { knownZone } from './zones.js';

// These mean the same to people, to Node and to Temporal. To Node, BST is Bangladesh, and EST has no summer time.
const CLEAR_ABBREVIATIONS = ['UTC', 'UCT', 'GMT', 'CET', 'MET', 'EET', 'WET', 'HST'];

const MEANINGS: [RegExp, string][] = [
  [/^BST$/, 'Europe/London or Asia/Dhaka'],
  [/^IST$/, 'Asia/Kolkata, Europe/Dublin or Asia/Jerusalem'],
  [/^CST$/, 'America/Chicago or Asia/Shanghai'],
  [/^AST$/, 'America/Halifax or Asia/Riyadh'],
  [/^E[SD]?T$/, 'America/New_York'],
  [/^CD?T$/, 'America/Chicago'],
  [/^M[SD]?T$/, 'America/Denver or America/Phoenix'],
  [/^P[SD]?T$/, 'America/Los_Angeles'],
  [/^CEST$/, 'Europe/Berlin'],
  [/^EEST$/, 'Europe/Athens'],
  [/^AE[SD]?T$/, 'Australia/Sydney or Australia/Brisbane'],
  [/^NZ[SD]T$/, 'Pacific/Auckland'],
  [/^JST$/, 'Asia/Tokyo'],
  [/^SGT$/, 'Asia/Singapore'],
];

/** What is wrong with a schedule's time zone, if anything. */
export function zoneProblem(written: string): string | undefined {
  const capitals = written.toUpperCase();
  if (/^[A-Z]{1,3}T$/.test(capitals) && !CLEAR_ABBREVIATIONS.includes(capitals)) {
    const meant = MEANINGS.find(([pattern]) => pattern.test(capitals))?.[1] ?? 'Europe/London';
    return `"${written}" is an abbreviation, which leaves the place or its daylight saving in doubt. Give an IANA name, such as ${meant}.`;
  }
  const meant = Object.entries(WINDOWS_ZONES).find(([id]) => id.toUpperCase() === capitals)?.[1];
  if (meant) return `"${written}" is a Windows name, which Temporal does not take. Give the IANA name: ${meant}.`;
  return knownZone(written) ? undefined : 'Expected an IANA time zone, such as Europe/London or UTC.';
}

/** Temporal is case-sensitive. Of a zone that has several names, Node can spell only one. */
export function spellZone(written: string): string {
  const zone = knownZone(written) ?? written;
  return zone.toLowerCase() === written.toLowerCase() || /(^|\/)[a-z]/.test(written) ? zone : written;
}
