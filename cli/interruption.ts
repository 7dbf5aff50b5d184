import { ExitCode } from './exit.js';

let interrupted: AbortController | undefined;

/** Aborts on Ctrl-C, SIGTERM or a closed terminal, so that a command can end in order. A second Ctrl-C ends it at once. */
export function interruption(): AbortSignal {
  if (interrupted) return interrupted.signal;
  const controller = new AbortController();
  interrupted = controller;
  let firstAt = 0;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      // npm passes on the signal that the terminal has already sent to the whole process group.
      if (controller.signal.aborted && Date.now() - firstAt > 500) process.exit(ExitCode.unreachable);
      firstAt ||= Date.now();
      controller.abort();
    });
  }
  return controller.signal;
}

export function untilInterrupted(): Promise<void> {
  const signal = interruption();
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}
