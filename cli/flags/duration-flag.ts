import { InvalidArgumentError } from 'commander';
import { readDuration } from '../../chain/durations.js';
import { durationMs } from '../../engine/text/duration.js';

/** Reads a flag's duration, as milliseconds. */
export function durationFlag(written: string): number {
  const duration = readDuration(written);
  if ('problem' in duration) throw new InvalidArgumentError(duration.problem);
  return durationMs(duration.value);
}
