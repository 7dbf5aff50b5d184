// A step is this list. Its current phase follows from its state, so a phase sends the step back by clearing a result.
import type { StepState } from './step-state.js';

const PHASES = [
  { name: 'table', isPending: ({ step, table }) => Boolean(step.table) && !table?.landed },
  { name: 'holds', isPending: ({ mayNeedFull, readsUnchecked }) => Boolean(mayNeedFull || readsUnchecked) },
  { name: 'gatesAbove', isPending: ({ toJudge }) => Boolean(toJudge?.length) },
  {
    name: 'views',
    isPending: ({ step, progress }) => Object.keys(step.derived?.views ?? {}).some((view) => !progress?.settled[view]),
  },
  { name: 'job', isPending: ({ step, refreshed }) => !step.table && !step.derived && !refreshed },
  { name: 'sync', isPending: ({ step, sync }) => Boolean(step.syncSqlEndpoint) && !sync?.done },
  { name: 'gate', isPending: ({ step, gate }) => Boolean(step.gates) && !step.derived && !gate?.passed },
] as const satisfies { name: string; isPending(state: StepState): boolean }[];

export type Phase = (typeof PHASES)[number]['name'];

/** Undefined once the step has succeeded. */
export function currentPhase(state: StepState): Phase | undefined {
  return PHASES.find(({ isPending }) => isPending(state))?.name;
}
