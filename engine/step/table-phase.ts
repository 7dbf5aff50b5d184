// A `table` step polls its table until that has data from late enough before the run's time.

import type { Moment } from '../call/call-result.js';
import { backoffMs } from '../call/pacing.js';
import type { KnownTable, TableReading } from '../plan/table-version.js';
import type { Reason } from '../report/reasons.js';
import { formatDuration, formatTime } from '../text/duration.js';
import type { StepState, StepTransition } from './step-state.js';
import { failedStep } from './step-state.js';

// A reply's `Date` has whole seconds, so a smaller difference says nothing about OneLake's clock.
const SAME_CLOCK_MS = 5000;

/** A time of OneLake's, on our clock. */
export function onOurClock(time: number, reading: KnownTable, now: number): number {
  const skew = reading.now - now;
  return time - (Math.abs(skew) > SAME_CLOCK_MS ? skew : 0);
}

export function afterTableRead(state: StepState, reading: TableReading, at: Moment): StepTransition {
  const { policy, table: wanted } = state.step;
  const { name = '', newerThanMs = 0, runAt = at.now } = wanted ?? {};
  const { polls = 0, giveUpAt = at.now + policy.timeoutMs } = state.table ?? {};
  const known = 'cursor' in reading ? reading : undefined;
  const table = { cursor: known?.cursor ?? state.table?.cursor, polls: polls + 1, giveUpAt };
  const dataAt = known?.cursor.dataAt === undefined ? undefined : onOurClock(known.cursor.dataAt, known, at.now);
  if (dataAt !== undefined && dataAt > runAt - newerThanMs) {
    return {
      state: {
        ...state,
        table: { ...table, landed: { code: 'dataLanded', detail: `data landed at ${formatTime(dataAt)}` } },
      },
    };
  }

  const last = dataAt === undefined ? '' : `; its last is from ${formatTime(dataAt)}`;
  const missing = `data in ${name} from after ${formatTime(runAt - newerThanMs)}${last}`;
  const reason: Reason =
    'unknown' in reading
      ? { code: 'tableUnreadable', detail: reading.unknown }
      : { code: 'waitingForData', detail: `waiting for ${missing}` };
  if (at.now >= giveUpAt) {
    const cause = 'unknown' in reading ? reading.unknown : 'Check what loads the table, or raise newerThan or timeout.';
    return {
      outcome: failedStep(state, {
        code: 'SourceStale',
        message: `After ${formatDuration(policy.timeoutMs)} there is no ${missing}. ${cause}`,
      }),
    };
  }
  const pauseMs = Math.min(backoffMs(policy.pollMinMs, policy.pollMaxMs, table.polls, at.jitter), giveUpAt - at.now);
  const ms = Math.max(pauseMs, ('unknown' in reading && reading.retryAfterMs) || 0);
  return { state: { ...state, table }, wait: { ms, reason } };
}
