// A workflow's side of engine/format.ts.

import { makeContinueAsNewFunc, type SignalDefinition, setHandler, workflowInfo } from '@temporalio/workflow';
import { FORMAT, formatOf, NewerFormatError, STAMP } from '../../engine/format.js';
import { INTERNAL } from './messages.js';

/** Fails the workflow task, which Temporal then gives to any worker. A rejection that nobody handles cannot be caught on the way. */
export function leaveIfNewer(stamped: unknown): void {
  if (formatOf(stamped) > FORMAT) void Promise.reject(new NewerFormatError());
}

/** A child's result, without its stamp. */
export function unstamped<Value>(value: Value): Value {
  if (formatOf(value) === 0) return value;
  leaveIfNewer(value);
  const { mlvchainFormat, ...rest } = Object(value);
  return rest;
}

/** For a signal between our own workflows, whose stamp is its second argument. */
export function onSignal<Message>(
  signal: SignalDefinition<[Message]> | SignalDefinition<[Message, unknown]>,
  handle: (message: Message) => void,
): void {
  const checked = (message: Message, stamp: unknown): void =>
    formatOf(stamp) > FORMAT ? leaveIfNewer(stamp) : handle(message);
  setHandler(signal as SignalDefinition<[Message, unknown]>, checked, INTERNAL);
}

/** Continues as new, with input that only this release or a later one may read. */
export function continueWith(...input: unknown[]): Promise<never> {
  return makeContinueAsNewFunc({ memo: { ...workflowInfo().memo, ...STAMP } })(...input);
}
