import { destinationsFor } from '../../engine/report/alert.js';
import type { WatchState } from '../../engine/watch/watch-state.js';
import { sendAlert } from '../shared/alerts.js';

const GIVE_UP_MS = 24 * 3_600_000;
const MAX_WAITING = 20;

/** What a destination does not take is tried again after each look, for a day, and its later alerts wait behind that. */
export async function sendAlerts(state: WatchState): Promise<void> {
  const failing = new Set<string>();
  for (const entry of state.outbox) {
    const { alert, routes } = entry;
    entry.problems = [];
    for (const destination of destinationsFor(routes, alert.event).filter((one) => !failing.has(one))) {
      const problems = await sendAlert({ [destination]: routes[destination] }, alert);
      entry.problems.push(...problems);
      if (problems.length > 0) failing.add(destination);
      else entry.routes = { ...entry.routes, [destination]: [] };
    }
  }
  state.outbox = state.outbox
    .filter(({ alert, routes, at }) => destinationsFor(routes, alert.event).length > 0 && Date.now() - at < GIVE_UP_MS)
    .slice(-MAX_WAITING);
}
