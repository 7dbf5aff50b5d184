import { ApplicationFailure, defineSignal, defineUpdate, log, setHandler } from '@temporalio/workflow';
import type { ControlDecision } from '../../engine/run/controls.js';
import { InternalFailureType } from '../../engine/wire-names.js';

/**
 * An operator's request: an update that rejects a bad one with the reason, and a signal that ignores one. `defer` may
 * keep a signal for later, by returning true.
 */
export function registerControl(
  name: string,
  description: string,
  decide: (argument: unknown) => ControlDecision,
  applied: () => void,
  defer: (handle: () => void) => boolean = () => false,
): void {
  const handle = (argument: unknown, refuse: (reason: string) => void): void => {
    const decision = decide(argument);
    if ('refusal' in decision) refuse(decision.refusal);
    else {
      decision.apply(Date.now());
      applied();
    }
  };
  const validator = (argument: unknown): void => {
    const decision = decide(argument);
    if ('refusal' in decision) reject(decision.refusal);
  };
  const onSignal = (argument: unknown): void => {
    const apply = (): void => handle(argument, (reason) => log.warn(`Ignored the signal ${name}`, { reason }));
    if (!defer(apply)) apply();
  };
  setHandler(defineUpdate<void, [unknown]>(name), (argument) => handle(argument, reject), { description, validator });
  setHandler(defineSignal<[unknown]>(name), onSignal, { description });
}

export function reject(reason: string): never {
  // The UI would show a stack trace under the reason, as if something had crashed.
  throw Object.assign(ApplicationFailure.nonRetryable(reason, InternalFailureType.Refused), { stack: '' });
}
