// The refreshes that the trial starts, and all that Fabric shows of them.

import type { Timing } from '../../../../engine/call/call-result.js';
import { type Baseline, finalStatusOf, isActive, isPlaceholder, newJobsSince } from '../../../../engine/job/job.js';
import type { FabricClient, ItemRef, JobInstance } from '../../../../fabric/index.js';
import { isRefresh } from '../../../../fabric/jobs.js';
import { toJob } from '../../../../tenant/job-list.js';
import { CliError, ExitCode } from '../../../exit.js';
import { FabricCallError } from '../../../fabric/access.js';
import { printStderr } from '../../../render/output.js';
import { listLimitMs } from './assumptions.js';
import { patiently, pause } from './patience.js';

/** Times that end in `At` are by this machine's clock. */
export interface TrialJob {
  id: string;
  /** Whether the reply named the job. Undefined if no reply came. */
  named?: boolean;
  baseline: Baseline;
  sentAt: number;
  /** `Retry-After` forbids a poll before this. The list shows the job meanwhile. */
  pollAt: number;
  /** When the last listing that lacked it was sent, and when the first that had it came back. */
  missingAt?: number;
  listedAt?: number;
  /** As the list first showed it. */
  listedAs?: JobInstance;
  /** Each state that it was seen in. */
  seen: JobInstance[];
  cancel?: { at: number; accepted: boolean };
  endSeenAt?: number;
}

export class TrialJobs {
  readonly started: TrialJob[] = [];
  /** The lakehouse's refreshes in the latest listing, ours and others'. */
  listed: JobInstance[] = [];
  /** A start whose job could not be told. */
  inDoubt = false;
  readonly #fabric: FabricClient;
  readonly #lakehouse: ItemRef;
  readonly #timing: Timing;

  constructor(fabric: FabricClient, lakehouse: ItemRef, timing: Timing) {
    this.#fabric = fabric;
    this.#lakehouse = lakehouse;
    this.#timing = timing;
  }

  /** `signal` can prevent the start. Once it is sent, it is seen through, so that its job can be cancelled. */
  async start(signal: AbortSignal, definitionId?: string): Promise<TrialJob> {
    const { baseline } = await this.list(signal);
    let sentAt = 0;
    const send = (): ReturnType<FabricClient['jobs']['refreshViews']> => {
      sentAt = Date.now();
      return this.#fabric.jobs.refreshViews(this.#lakehouse, { definitionId });
    };
    const about = await patiently(send, { limitMs: this.#timing.patienceMs, signal, repeatable: false }).then(
      ({ jobId, retryAfterMs = 0 }) => ({ id: jobId, named: true, pollAt: Date.now() + retryAfterMs }),
      (error: unknown) => this.#findStarted(error, baseline, sentAt),
    );
    const job = { ...about, baseline, sentAt, seen: [] };
    this.started.push(job);
    printStderr(`  Started job ${job.id}.`);
    return job;
  }

  async cancel(job: TrialJob, signal?: AbortSignal): Promise<void> {
    const { patienceMs: limitMs } = this.#timing;
    for (;;) {
      try {
        await patiently(() => this.#fabric.jobs.cancel(this.#lakehouse, job.id), { limitMs, signal });
        job.cancel = { at: Date.now(), accepted: true };
        return;
      } catch (error) {
        if (!(error instanceof FabricCallError)) throw error;
        if (error.cause.code === 'JobAlreadyCompleted') break;
        // Fabric may not know a job that it has only just accepted.
        if (error.cause.status !== 404 || Date.now() - job.sentAt > listLimitMs(this.#timing)) throw error;
        await pause(this.#timing.catchUpMs / 15, signal);
      }
    }
    job.cancel = { at: Date.now(), accepted: false };
  }

  /** Follows every job until `done`. False if that takes longer than `limitMs`. */
  async until(done: () => boolean, limitMs: number, signal?: AbortSignal): Promise<boolean> {
    const began = Date.now();
    while (!done()) {
      if (Date.now() - began > limitMs) return false;
      await this.#look(signal);
      // Fabric allows 50 job reads a minute. The first seconds matter most, for how soon a job is listed.
      const gapMs = Math.min(Math.max((Date.now() - began) / 4, this.#timing.catchUpMs / 15), this.#timing.catchUpMs);
      if (!done()) await pause(gapMs, signal);
    }
    return true;
  }

  /** Whether the list has shown the job, or has lacked it for too long. */
  hasListResult({ listedAt, missingAt = 0, sentAt }: TrialJob): boolean {
    return listedAt !== undefined || missingAt - sentAt > listLimitMs(this.#timing);
  }

  /** Cancels what still runs, and gives the jobs that were not seen to end. */
  async stopAll(): Promise<TrialJob[]> {
    const open = (): TrialJob[] => this.started.filter(({ endSeenAt }) => endSeenAt === undefined);
    const report = (error: unknown): void => {
      if (!(error instanceof FabricCallError)) throw error;
      printStderr(...error.message.split('\n'));
    };
    for (const job of open().filter(({ cancel }) => !cancel)) {
      printStderr(`Cancelling job ${job.id}.`);
      await this.cancel(job).catch(report);
    }
    const { patienceMs } = this.#timing;
    const settled = ({ cancel }: TrialJob): boolean => !cancel || Date.now() - cancel.at > patienceMs;
    await this.until(() => open().every(settled), patienceMs).catch(report);
    return open();
  }

  async list(signal?: AbortSignal): Promise<{ baseline: Baseline; jobs: JobInstance[] }> {
    let askedAt = 0;
    const ask = (): ReturnType<FabricClient['jobs']['list']> => {
      askedAt = Date.now();
      return this.#fabric.jobs.list(this.#lakehouse, { signal });
    };
    const { jobs, listedAt } = await patiently(ask, { limitMs: this.#timing.patienceMs, signal });
    this.listed = jobs.filter(isRefresh);
    for (const job of this.started) {
      const instance = jobs.find(({ id }) => id === job.id);
      if (!instance && job.listedAt === undefined) job.missingAt = askedAt;
      if (!instance) continue;
      job.listedAt ??= Date.now();
      job.listedAs ??= instance;
      note(job, instance);
    }
    return { baseline: { ids: jobs.map(({ id }) => id), listedAt }, jobs };
  }

  async #look(signal?: AbortSignal): Promise<void> {
    const open = this.started.filter(({ endSeenAt }) => endSeenAt === undefined);
    const due = open.filter(({ pollAt }) => pollAt <= Date.now());
    if (due.length < open.length || !this.started.every((job) => this.hasListResult(job))) await this.list(signal);
    for (const job of due) {
      try {
        const poll = (): ReturnType<FabricClient['jobs']['get']> =>
          this.#fabric.jobs.get(this.#lakehouse, job.id, { signal });
        const { job: instance, retryAfterMs = 0 } = await patiently(poll, { limitMs: this.#timing.patienceMs, signal });
        job.pollAt = Date.now() + retryAfterMs;
        note(job, instance);
      } catch (error) {
        const early = Date.now() - job.sentAt < this.#timing.patienceMs;
        if (!(error instanceof FabricCallError && error.cause.status === 404 && early)) throw error;
      }
    }
  }

  async #findStarted(
    error: unknown,
    baseline: Baseline,
    sentAt: number,
  ): Promise<Pick<TrialJob, 'id' | 'named' | 'pollAt'>> {
    if (!(error instanceof FabricCallError && error.cause.kind === 'unavailable' && error.cause.sent)) throw error;
    printStderr(`  ${error.cause.message} Looking for its job in the list.`);
    this.inDoubt = true;
    for (let last = false; !last; await pause(this.#timing.catchUpMs / 15)) {
      last = Date.now() - sentAt > listLimitMs(this.#timing);
      await this.list();
      const others = this.listed.filter(({ id }) => !this.started.some((job) => job.id === id));
      const [job, another] = newJobsSince(baseline, others.map(toJob));
      if (another) break;
      if (!job) continue;
      this.inDoubt = false;
      const { code, retryAfterMs = 0 } = error.cause;
      return { id: job.id, named: code === 'MissingId' ? false : undefined, pollAt: sentAt + retryAfterMs };
    }
    throw new CliError(`${error.message}\nThe start was not repeated.`, ExitCode.unreachable);
  }
}

export function latest({ seen }: TrialJob): JobInstance | undefined {
  return seen.at(-1);
}

export function hasEnded({ endSeenAt }: TrialJob): boolean {
  return endSeenAt !== undefined;
}

export function isCompleted(job: TrialJob): boolean {
  const instance = latest(job);
  return instance !== undefined && finalStatusOf(toJob(instance)) === 'completed';
}

function note(job: TrialJob, instance: JobInstance): void {
  // A list can trail a poll, so an end is never taken back.
  if (isPlaceholder(toJob(instance)) || hasEnded(job)) return;
  if (JSON.stringify(instance) !== JSON.stringify(latest(job))) job.seen.push(instance);
  if (!isActive(toJob(instance))) job.endSeenAt = Date.now();
}
