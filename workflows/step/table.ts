import type { UnknownTable } from '../../engine/plan/table-version.js';
import type { StepState, StepTransition } from '../../engine/step/step-state.js';
import { afterTableRead } from '../../engine/step/table-phase.js';
import { activities } from '../shared/calls.js';
import { moment } from '../shared/cancellation.js';

export async function awaitData(state: StepState): Promise<StepTransition> {
  const ref = state.step.table?.ref;
  if (!ref) throw new Error('The step has no table.');
  const timeouts = { startToCloseTimeout: state.timing.callMs, retry: { maximumAttempts: 1 } };
  const reading = await activities("Read the table's last commit", timeouts)
    .mlvchainReadTable(ref, state.table?.cursor)
    .catch((): UnknownTable => ({ unknown: 'No worker finished reading the table in time.', transient: true }));
  return afterTableRead(state, reading, moment());
}
