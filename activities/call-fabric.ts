import { setMaxListeners } from 'node:events';
import { activityInfo, CancelledFailure, cancellationSignal, heartbeat, log, metricMeter } from '@temporalio/activity';
import type { CallFailure, CallResult } from '../engine/call/call-result.js';
import { NewerFormatError } from '../engine/format.js';
import { cut } from '../engine/text/text.js';
import { Metric } from '../engine/wire-names.js';
import { sanitized } from '../fabric/failure.js';
import { type CallOptions, FabricError } from '../fabric/index.js';

type Call = CallOptions & { signal: AbortSignal };

const HEARTBEAT_MS = 5000;

/** Makes a call within the activity's time, and turns its failure into a value for the workflow to act on. */
export async function callFabric<Value>(
  work: (call: Call) => Promise<{ value: Value; retryAfterMs?: number }>,
): Promise<CallResult<Value>> {
  const { signal } = withinActivity();
  try {
    return withValidUnicode({ kind: 'ok', ...(await work({ signal })) });
  } catch (error) {
    if (error instanceof FabricError) return withValidUnicode(failureOf(error));
    if (signal.aborted || error instanceof CancelledFailure || error instanceof NewerFormatError) throw error;
    return withValidUnicode(workerFault(error));
  }
}

/** Ends a little before Temporal gives up on the activity, so that nothing goes out once it has. */
export function withinActivity(): Call {
  return { signal: AbortSignal.timeout(Math.floor(activityInfo().startToCloseTimeoutMs * 0.9)) };
}

/** For a call that can take minutes. A dead worker is soon noticed, and a cancel or a stopping worker does not wait. */
export async function withHeartbeats<Value>(call: Call, work: (call: Call) => Promise<Value>): Promise<Value> {
  const timer = setInterval(() => heartbeat(), HEARTBEAT_MS);
  try {
    const signal = AbortSignal.any([call.signal, cancellationSignal()]);
    // Each of its many calls listens to it.
    setMaxListeners(0, signal);
    return await work({ ...call, signal });
  } finally {
    clearInterval(timer);
  }
}

// Half of a surrogate pair in a summary or a message stops the worker. JSON escapes those, and no whole character.
function withValidUnicode<Result>(result: Result): Result {
  const json = JSON.stringify(result);
  return JSON.parse(json.replace(/\\(?:\\|(ud[89a-f]..))/g, (whole, half?: string) => (half ? '\ufffd' : whole)));
}

// Nothing says how far the call got, so it counts as sent.
function workerFault(error: unknown): CallFailure {
  const stack = sanitized((error instanceof Error && error.stack) || String(error), 4000);
  log.error("A fault in mlvchain's worker stopped a call", { stack });
  const problem = { code: 'WorkerFault', message: sanitized(String(error), 500) };
  return { kind: 'unavailable', problem, sent: true, workerFault: true };
}

function failureOf({ kind, code, message, requestId, status, retryAfterMs, sent }: FabricError): CallFailure {
  if (kind === 'throttled') {
    metricMeter.createCounter(Metric.throttledCalls, undefined, 'Calls that Fabric throttled').add(1);
    log.info('Fabric throttled a call', { code, retryAfterMs });
  }
  return { kind, problem: { code: cut(code, 80), message: cut(message, 1000), requestId }, status, retryAfterMs, sent };
}
