// The lines of one commit of a Delta log.
import { z } from 'zod';
import { optional, parseJson } from '../fields.js';

const file = z.object({ path: optional(z.string()), dataChange: optional(z.boolean()) });
const action = z.looseObject({
  add: file
    .extend({ stats: optional(z.string()), deletionVector: optional(z.object({ cardinality: z.number() })) })
    .nullish(),
  remove: file.nullish(),
  commitInfo: optional(
    z.object({
      inCommitTimestamp: optional(z.number().positive().max(8.64e15)),
      operation: optional(z.string()),
      operationMetrics: optional(z.record(z.string(), z.unknown())),
    }),
  ),
  protocol: optional(z.object({ writerFeatures: optional(z.array(z.string())) })),
});
export type Action = z.output<typeof action>;

/** Ends with `unfinished` at a line that cannot be read, and with `tooLarge` past the limit. */
export async function* actionsOf(
  chunks: AsyncIterable<Uint8Array>,
  limitBytes: number,
): AsyncGenerator<Action | 'unfinished' | 'tooLarge'> {
  for await (const line of linesOf(chunks, limitBytes)) {
    if (line === undefined) return yield 'tooLarge';
    if (line.trim() === '') continue;
    const parsed = action.safeParse(parseJson(line)).data;
    if (!parsed) return yield 'unfinished';
    yield parsed;
  }
}

/** Ends with `undefined` if the limit is reached. */
async function* linesOf(chunks: AsyncIterable<Uint8Array>, limitBytes: number): AsyncGenerator<string | undefined> {
  const decoder = new TextDecoder();
  let open = '';
  let bytes = 0;
  for await (const chunk of chunks) {
    const [first = '', ...more] = decoder.decode(chunk, { stream: true }).split('\n');
    const lines = [open + first, ...more];
    open = lines.pop() ?? '';
    yield* lines;
    bytes += chunk.length;
    if (bytes > limitBytes) return yield undefined;
  }
  yield open + decoder.decode();
}
