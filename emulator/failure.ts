import { z } from 'zod';

/** Why a job, one of its views or a sync fails. */
export const failure = z.strictObject({
  errorCode: z.string().min(1),
  message: z.string().optional(),
  isRetriable: z.boolean().optional(),
});
export type Failure = z.input<typeof failure>;
