// The kinds of value in a chain. Numbers and booleans may come as text, since that is what a variable gives.

import { z } from 'zod';
import { type ChainProblem, InvalidChainError } from '../engine/plan/invalid-chain.js';
import { isId, suggestion } from '../engine/plan/names.js';
import { durationMs } from '../engine/text/duration.js';
import { cut, plain } from '../engine/text/text.js';
import { A_DURATION, readDuration } from './durations.js';
import { checkUnicode } from './unicode.js';

// For one mapping: finding a near miss is slow.
const MAX_UNKNOWN_KEYS = 5;

function expected(what: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) =>
      input === undefined ? `This is missing. Give ${what}.` : `Expected ${what}, not ${shown(input)}.`,
  };
}

function shown(value: unknown): string {
  if (value === null || value === '') return 'an empty value';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return cut(JSON.stringify(value), 80);
}

export function mapping<Shape extends z.ZodRawShape>(shape: Shape, what: string): z.ZodObject<Shape, z.core.$strict> {
  function unknownKey(key: string, input: unknown): string {
    const known = Object.keys(shape);
    const hint = suggestion(key, known);
    if (known.some((name) => key.startsWith(`${name}:`))) return `Put a space after the colon in "${key}".`;
    // YAML reads { dependsOn: a, b } as two keys, the second one empty.
    const stray = Reflect.get(Object(input), key) === undefined && !hint.startsWith('Did');
    return `Unknown key "${key}". ${stray ? 'If it is one of several values, put them in brackets: [a, b].' : hint}`;
  }
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys
            .slice(0, MAX_UNKNOWN_KEYS)
            .map((key) => plain(unknownKey(key, issue.input)))
            .join('\n')
        : expected(what).error(issue),
  });
}

export function dictionary<Value extends z.ZodType>(value: Value, what: string): z.ZodRecord<z.ZodString, Value> {
  return z.record(z.string(), value, expected(what));
}

export function text(what: string, maxLength = 256): z.ZodType<string, string | number> {
  return z
    .union([z.string(), z.number()], expected(what))
    .transform((value) => String(value).trim())
    .pipe(z.string().min(1, expected(what)).max(maxLength, `This is longer than ${maxLength} characters. Shorten it.`));
}

/** One value needs no brackets. */
export function texts(what: string): z.ZodType<string[], string | number | (string | number)[]> {
  const one = z.union([z.string(), z.number()]);
  const error = ({ input }: { input?: unknown }): string =>
    Array.isArray(input)
      ? expected(what).error({ input: input.find((entry) => !one.safeParse(entry).success) })
      : expected(`${what}, or a list of them`).error({ input });
  return z
    .union([one, z.array(one)], { error })
    .transform((value) => [value].flat())
    .pipe(z.array(text(what, 2000)));
}

/** Documents and chat programs turn a hyphen or a minus into one of these. */
export function withPlainDashes(written: string): string {
  return written.replace(/[\u2010-\u2015\u2212]/g, '-');
}

export function numberIn(min: number, max: number, whole: boolean): z.ZodType<number, string | number> {
  const what = expected(`a ${whole ? 'whole ' : ''}number from ${min} to ${max}`);
  const fits = (value: number): boolean => value >= min && value <= max && (!whole || Number.isInteger(value));
  const read = (value: string | number): number => Number(withPlainDashes(String(value)));
  return z
    .union([z.number(), z.string()], what)
    .refine((value) => String(value).trim() !== '' && fits(read(value)), what)
    .transform(read);
}

export const priority = numberIn(-1000, 1000, true);

export function tidyId(nameOrId: string): string {
  return isId(nameOrId) ? nameOrId.toLowerCase() : nameOrId;
}

export const flag = z.union([z.boolean(), z.stringbool()], expected('true or false'));

export function oneOf<const Choice extends string>(...choices: Choice[]): z.ZodType<Choice, string> {
  const what = expected(`one of ${choices.join(', ')}`);
  const spelling = (written: string): string =>
    choices.find((choice) => choice.toLowerCase() === written.toLowerCase()) ?? written;
  return z.string(what).trim().overwrite(spelling).pipe(z.enum(choices, what)).meta({ examples: choices });
}

/** A text that `read` turns into its usual form, or refuses in its own words. */
export function readBy<Input>(
  field: z.ZodType<string, Input>,
  read: (written: string) => { value: string } | { problem: string },
): z.ZodType<string, Input> {
  return field.transform((written, context) => {
    const result = read(written);
    if ('value' in result) return result.value;
    context.addIssue({ code: 'custom', message: result.problem });
    return z.NEVER;
  });
}

export const durationText = z.string(expected(A_DURATION));

export const duration = readBy(durationText, readDuration).refine(
  (value) => durationMs(value) > 0 && durationMs(value) <= durationMs('365d'),
  expected('1ms to 365d'),
);

export const scalar = z.union([z.string(), z.number(), z.boolean()], expected('a text, a number, true or false'));

export const parameterValue = z.union(
  [z.string(), z.number(), z.boolean(), z.array(z.unknown()), z.record(z.string(), z.unknown())],
  expected('a text, a number, true or false, or for a pipeline a list or a mapping'),
);

/** Throws `InvalidChainError` with all that is wrong, unknown keys first since they explain missing ones. */
export function parseFields<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  checkUnicode(value);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const unknownKeys: ChainProblem[] = [];
  const others: ChainProblem[] = [];
  for (const issue of result.error.issues) {
    const path = issue.path.map((key) => (typeof key === 'number' ? key : String(key)));
    if (issue.code !== 'unrecognized_keys') others.push({ path, message: issue.message });
    else {
      for (const [index, message] of issue.message.split('\n').entries()) {
        unknownKeys.push({ path: [...path, issue.keys[index] ?? ''], message });
      }
    }
  }
  throw new InvalidChainError([...unknownKeys, ...others]);
}
