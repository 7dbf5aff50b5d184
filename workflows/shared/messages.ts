import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Stamp } from '../../engine/format.js';
import type { JobOutcome, JobSnapshot } from '../../engine/job/job-state.js';
import type { Line, PermitState, QueueMessage, QueueNotice, Request } from '../../engine/queue/line.js';
import type { RunReport } from '../../engine/report/report.js';
import type { StepProgress } from '../../engine/step/progress.js';
import type { StepOutcome } from '../../engine/step/step-state.js';
import { Query, Signal } from '../../engine/wire-names.js';

export const statusQuery = defineQuery<RunReport>(Query.status);
/** The run's input, or the request that a rerun took in its place. */
export const requestQuery = defineQuery<unknown>(Query.request);
export const jobStateQuery = defineQuery<JobSnapshot>(Query.jobState);

export const INTERNAL = { description: "Sent between mlvchain's own workflows. Not for operators." };

/** A cancelled workflow cannot return a value, so a cancelled step sends its outcome ahead. */
export type StepSignal = { step: string; startedAt?: string } & ({ progress: StepProgress } | { ending: StepOutcome });
export const stepSignal = defineSignal<[StepSignal, Stamp]>(Signal.step);

export type Waiter = { workflowId: string } & Partial<Pick<Request, 'priority' | 'byPersonAt'>>;
/** From a workflow that found an id taken, to its holder, with its own workflow id. */
export const joinSignal = defineSignal<[Waiter, Stamp]>(Signal.join);
/** From the holder, just before it lets the id go. */
export const releasedSignal = defineSignal<[{ outcome?: JobOutcome }, Stamp]>(Signal.released);
/** From a parent to the child that holds an id for it. The first release sent only the run id. */
export const stopSignal = defineSignal<[{ runId: string; workflowId?: string }]>(Signal.stop);
/** After a reset, to the parents and children that it may have cut off. */
export const recheckSignal = defineSignal(Signal.recheck);

export const toQueueSignal = defineSignal<[QueueMessage, Stamp]>(Signal.toQueue);
export const fromQueueSignal = defineSignal<[QueueNotice, Stamp]>(Signal.fromQueue);
/** The ticket that a workflow has, if any. It is `unsure` until it has recovered from a reset. */
export const ticketsQuery = defineQuery<{ permit?: PermitState; unsure?: boolean; judging?: boolean }>(Query.tickets);
/** With `recovering`, it has yet to take over from the run that it names, or from the one that a reset ended. */
export const lineQuery = defineQuery<Line & { recovering?: { from?: string } }>(Query.line);
