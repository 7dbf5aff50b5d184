import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/** Await the result in a long loop, so that a worker's other calls get their turn. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await setImmediate();
    since = performance.now();
  };
}
