import type { Resumed, Starts } from '../../client/schedule-pause.js';
import { formatTime } from '../../engine/text/duration.js';

/** What became of a schedule's starts while it was paused. */
export function resumedLines({ madeUp, skipped }: Resumed): string[] {
  return [
    madeUp && `  ${startsText(madeUp)} had been waiting behind a run, and will now run.`,
    skipped &&
      `  ${startsText(skipped)} fell in the pause, and will not run. The chain uses the run's time, so fill the gap with "mlvchain backfill" or "mlvchain run --at".`,
  ].filter((line) => typeof line === 'string');
}

function startsText({ count, first, last }: Starts): string {
  const [from, to] = [first, last].map((time) => formatTime(Date.parse(time)));
  return count === 1 ? `The start for ${from}` : `The ${count} starts from ${from} to ${to}`;
}
