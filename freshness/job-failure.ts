import type { JobFailure } from '../engine/job/job.js';
import { cut } from '../engine/text/text.js';
import type { Failure } from '../fabric/failure.js';

// A later run passes. The failure has no code of its own that is known, and Fabric does not mark it as retriable.
const NO_USER_TOKEN =
  /(unable to|failed to|could not|cannot) (acquire|get|obtain) (an? |the )?user('s)? (access )?token/i;

/** Why a job or a sync failed, in a size fit for history. */
export function toJobFailure({ code, message, requestId, isRetriable }: Failure): JobFailure {
  return {
    code: cut(code, 80),
    message: cut(message, 1000),
    requestId,
    isRetriable: NO_USER_TOKEN.test(message) || isRetriable,
    searchText: message.toLowerCase(),
  };
}
