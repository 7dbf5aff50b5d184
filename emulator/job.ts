import { randomUUID } from 'node:crypto';
import { type Failure, failure } from './failure.js';
import { checked, type JobPlan, type Settings } from './options.js';

/** What a refresh has done to one view so far. */
export interface ViewOutcome {
  /** As `schema.view`, in lower case. */
  readonly name: string;
  /** `skipped`: the job failed or was stopped, a view above it failed, or another run was refreshing it. */
  readonly status: 'pending' | 'refreshed' | 'failed' | 'skipped';
  /** When it was refreshed, or failed. */
  readonly at?: number;
  readonly policy?: 'full' | 'incremental' | 'none';
}

/** A Fabric job or a Power BI refresh. Times are epoch milliseconds of the real clock, whatever `clockOffsetMs` is. */
export interface EmulatedJob {
  readonly id: string;
  readonly itemId: string;
  readonly jobType: string;
  readonly invokeType: string;
  /** A start call made it. False for `startJob`, `addHistory` and schedules. */
  readonly byApi: boolean;
  /** It began during another refresh, and so did nothing. */
  readonly dropped: boolean;
  readonly definitionId?: string;
  /** Its definition's refresh mode was `Full`. */
  readonly full: boolean;
  /** The views that a refresh covers, in its order, as of now. A dropped job covers none. */
  readonly views: readonly ViewOutcome[];
  /** Values by name, whichever way the start call sent them. */
  readonly parameters?: Readonly<Record<string, unknown>>;
  /** As the start call sent it; for Power BI, the whole body. */
  readonly executionData?: Readonly<Record<string, unknown>>;
  /** As of now, as Fabric names it. */
  readonly status: string;
  /** Why it is `Failed`. */
  readonly failure?: Failure;
  readonly createdAt: number;
  /** When it left the queue, or will. */
  readonly startedAt: number;
  readonly endedAt?: number;
  /** When the first cancel call for it was accepted. `cancel()` does not set this. */
  readonly cancelRequestedAt?: number;
  /** Ends it now, as `Failed` if a failure is given or was planned, else as `Completed`. An ended job stays as it is. */
  finish(failure?: Failure): void;
  /** Ends a refresh's next pending view now, as planned. The job goes on. */
  finishView(): void;
  /** Ends it now as `Cancelled`, as a person in the portal would. */
  cancel(): void;
}

export interface JobStart
  extends Pick<EmulatedJob, 'jobType' | 'invokeType' | 'byApi' | 'definitionId' | 'parameters' | 'executionData'> {
  id?: string;
  rootActivityId?: string;
  createdAt?: number;
  full?: boolean;
  /** It is a run of the past, which leaves metrics and no commits. */
  backdated?: boolean;
  /** It is stopped as `TimedOut` after running this long. */
  timeoutMs?: number;
}

interface Progress {
  outcomes(): ViewOutcome[];
  finishView(): void;
}

interface JobEnd {
  at: number;
  status: 'Completed' | 'Failed' | 'Cancelled' | 'Deduped' | 'TimedOut';
  failure?: Failure;
}

const conflict = { errorCode: 'MLV_REFRESH_CONFLICT', message: 'Another refresh is already in progress.' };
const LONGEST_MS = 24 * 3_600_000;

/** Holds only when and how it will end. The status follows from the clock, so a job costs no timer. */
export class Job implements EmulatedJob {
  readonly id: string;
  readonly itemId: string;
  readonly jobType: string;
  readonly invokeType: string;
  readonly byApi: boolean;
  readonly definitionId?: string;
  readonly parameters?: Readonly<Record<string, unknown>>;
  readonly executionData?: Readonly<Record<string, unknown>>;
  readonly rootActivityId: string;
  readonly createdAt: number;
  readonly withoutId: boolean;
  readonly full: boolean;
  readonly backdated: boolean;
  dropped = false;
  cancelRequestedAt?: number;
  readonly #plan: JobPlan;
  readonly #leavesQueueAt: number;
  readonly #cancelMs: number;
  #end: JobEnd;
  #viewFailure?: Failure;
  #progress?: Progress;

  constructor(itemId: string, start: JobStart, plan: JobPlan, settings: Settings) {
    this.id = start.id ?? randomUUID();
    this.itemId = itemId;
    this.jobType = start.jobType;
    this.invokeType = start.invokeType;
    this.byApi = start.byApi;
    this.definitionId = start.definitionId;
    this.parameters = start.parameters;
    this.executionData = start.executionData;
    this.rootActivityId = start.rootActivityId ?? randomUUID();
    this.createdAt = start.createdAt ?? Date.now();
    this.withoutId = plan.withoutId ?? false;
    this.full = start.full ?? false;
    this.backdated = start.backdated ?? false;
    this.#plan = plan;
    this.#leavesQueueAt = this.createdAt + (plan.queueMs ?? settings.queueMs);
    this.#cancelMs = plan.cancelMs ?? settings.cancelMs;
    this.#end = outcome(this.#leavesQueueAt + (plan.durationMs ?? settings.jobMs), plan.fail);
    if (start.timeoutMs) this.#endEarlier({ at: this.#leavesQueueAt + start.timeoutMs, status: 'TimedOut' });
  }

  get startedAt(): number {
    return Math.min(this.#leavesQueueAt, this.#end.at);
  }

  get endedAt(): number | undefined {
    return this.stateAt(Date.now()).endedAt;
  }

  get status(): string {
    return this.stateAt(Date.now()).status;
  }

  get failure(): Failure | undefined {
    return this.stateAt(Date.now()).failure;
  }

  get views(): readonly ViewOutcome[] {
    return this.#progress?.outcomes() ?? [];
  }

  set progress(progress: Progress) {
    this.#progress = progress;
  }

  get plannedEndAt(): number {
    return this.#end.at;
  }

  /** False if it is stopped, or fails as a whole. */
  get reachesLastView(): boolean {
    const { status, failure } = this.#end;
    return status === 'Completed' || (failure !== undefined && failure === this.#viewFailure);
  }

  /** How a refresh ends that begins during this one, if the plan says. */
  get overlap(): JobPlan['overlap'] {
    return this.#plan.overlap;
  }

  /** Fabric ends a refresh at 24 hours, whatever its list goes on showing. */
  isActive(now: number): boolean {
    return now < this.#end.at && now - this.createdAt < LONGEST_MS;
  }

  /** One reading of the clock for all fields, so that a reply never shows a running job with an end time. */
  stateAt(now: number): { status: string; reportedStartAt: number; endedAt?: number; failure?: Failure } {
    const { at, status, failure } = this.#end;
    if (now >= at) return { status, reportedStartAt: this.startedAt, endedAt: at, failure };
    // Fabric shows a start time while the job is still queued, and moves it when the job begins.
    if (now < this.#leavesQueueAt) return { status: 'NotStarted', reportedStartAt: this.createdAt };
    return { status: this.#plan.status ?? 'InProgress', reportedStartAt: this.startedAt };
  }

  finish(cause?: Failure): void {
    const given = checked(failure.optional(), cause, 'failure');
    this.#endEarlier(outcome(Date.now(), given ?? this.#plan.fail ?? this.#viewFailure));
  }

  finishView(): void {
    this.#progress?.finishView();
  }

  /** For a view that fails, which does not stop the job. */
  failAtEnd(cause: Failure): void {
    this.#viewFailure ??= cause;
    if (this.#end.status === 'Completed') this.#end = outcome(this.#end.at, cause);
  }

  cancel(): void {
    this.#endEarlier({ at: Date.now(), status: 'Cancelled' });
  }

  /** A job that reaches its own end before the cancel takes hold keeps that end. */
  requestCancel(now: number): void {
    this.cancelRequestedAt ??= now;
    this.#endEarlier({ at: now + this.#cancelMs, status: this.#plan.completesOnCancel ? 'Completed' : 'Cancelled' });
  }

  drop(as: Exclude<Settings['overlap'], 'Completed'>): void {
    this.dropped = true;
    const at = this.createdAt;
    this.#end = as === 'MLV_REFRESH_CONFLICT' ? outcome(at, conflict) : { at, status: as };
  }

  /** Getters are left out of JSON and of a failed assertion's diff, where they are what the reader wants. */
  toJSON(): object {
    const { status, failure, startedAt, endedAt, views } = this;
    return { ...this, status, failure, startedAt, endedAt, views };
  }

  #endEarlier(end: JobEnd): void {
    if (end.at < this.#end.at) this.#end = end;
  }
}

function outcome(at: number, cause: Failure | undefined): JobEnd {
  return cause ? { at, status: 'Failed', failure: cause } : { at, status: 'Completed' };
}
