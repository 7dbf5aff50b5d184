// An activity's side of engine/format.ts.

import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { FORMAT, formatOf, NewerFormatError, STAMP } from '../engine/format.js';
import { InternalFailureType } from '../engine/wire-names.js';

/** Each refuses a call from a newer workflow, and stamps its answer, which an older worker may come to replay. */
export function checkingFormat<All extends Record<keyof All, (...input: never[]) => Promise<unknown>>>(all: All): All {
  const entries = Object.entries<(...input: never[]) => Promise<unknown>>(all).map(([name, activity]) => [
    name,
    async (...input: never[]) => {
      const format = formatOf(input.at(-1));
      try {
        if (format > FORMAT) throw new NewerFormatError();
        const value = await activity(...(format > 0 ? input.slice(0, -1) : input));
        return format > 0 ? { ...STAMP, value } : value;
      } catch (error) {
        if (!(error instanceof NewerFormatError)) throw error;
        const { message } = error;
        throw ApplicationFailure.create({
          type: InternalFailureType.NewerFormat,
          message,
          nonRetryable: format > 0,
          category: ApplicationFailureCategory.BENIGN,
        });
      }
    },
  ]);
  return Object.fromEntries(entries);
}
