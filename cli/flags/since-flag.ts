import { readDuration } from '../../chain/durations.js';
import { durationMs } from '../../engine/text/duration.js';
import { chainWorkflowId } from '../../engine/wire-names.js';
import { CliError } from '../exit.js';
import type { Temporal } from '../temporal/connect.js';

export const SINCE_HELP =
  'only runs that started since then: a duration such as 7d, today, yesterday, or a date or time in UTC';

/** Checks the flag at once. The chain's zone is asked for later, and only for `today` and `yesterday`. */
export async function readSince(given: string): Promise<(zone: () => Promise<string | undefined>) => Promise<Date>> {
  const written = given.trim();
  const duration = readDuration(written);
  if ('value' in duration) return async () => new Date(Math.max(Date.now() - durationMs(duration.value), 0));
  const { instantOf, isRelative, readTime } = await import('../../chain/times.js');
  const time = readTime(written);
  if (!('problem' in time))
    return async (zone) => new Date(instantOf(written, isRelative(written) ? await zone() : undefined));
  const { problem } = /^(\d+\s*[a-z]*|p\w+)$/i.test(written) ? duration : time;
  throw new CliError(`--since takes a duration or a day. ${problem}`);
}

/** The zone of a chain's schedule in Temporal, if it has one. */
export async function scheduledZone(
  { client, within }: Temporal,
  chain: string | undefined,
  target: string | undefined,
): Promise<string | undefined> {
  if (chain === undefined) return undefined;
  const { ScheduleNotFoundError } = await import('@temporalio/client');
  for (const id of new Set([chainWorkflowId(chain, target), chainWorkflowId(chain, undefined)])) {
    try {
      return (await within(() => client.schedule.getHandle(id).describe())).spec.timezone || undefined;
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
    }
  }
  return undefined;
}
