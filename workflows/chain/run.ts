import { setHandler, workflowInfo } from '@temporalio/workflow';
import type { Rerun } from '../../engine/report/details.js';
import { currentDetails } from '../../engine/report/details.js';
import type { RunReport, RunStatus } from '../../engine/report/report.js';
import { kindOfSuccess, runReference } from '../../engine/report/run-label.js';
import { shownForecast } from '../../engine/run/forecast.js';
import type { RunFacts } from '../../engine/run/run-plan.js';
import { stepReports } from '../../engine/run/run-report.js';
import { newRun } from '../../engine/run/run-state.js';
import { isoTime } from '../../engine/text/duration.js';
import { wellFormed } from '../../engine/text/text.js';
import { WorkflowType } from '../../engine/wire-names.js';
import type { Cancelled } from '../shared/cancellation.js';
import { INTERNAL, requestQuery, statusQuery } from '../shared/messages.js';
import { drawOnDemand, queryTime } from '../shared/on-demand.js';
import { Ownership } from '../shared/ownership.js';
import { Permit } from '../shared/permit.js';
import { Alerts } from './alerts.js';
import { Label } from './label.js';
import { origin } from './origin.js';

type RunReason = Pick<RunReport, 'reason' | 'reasonCode'>;

/** One run of a chain, and how it shows itself: to queries, the UI, lists of runs and alerts. */
export class Run {
  readonly trigger = origin().trigger;
  readonly state = newRun(Date.now());
  readonly ownership = new Ownership({ hasOwner: false });
  /** Its place in the line of its chain's runs. */
  readonly permit = new Permit(undefined, this.ownership.unsure);
  readonly alerts: Alerts = new Alerts(this);
  readonly cancelled: Cancelled;
  /** Each step's usual duration, where known. */
  readonly usualMs = new Map<string, number>();
  /** The order in which steps get a slot. It is dropped when it should be worked out again. */
  rank?: ReadonlyMap<string, number>;
  /** The input, or the request that a rerun took in its place. */
  request: unknown;
  chain: string;
  target?: string;
  dryRun?: boolean;
  /** Unset until the input has been read. */
  facts?: RunFacts;
  stepsMayStart = false;
  startedStep = false;
  /** Something happened that the run has yet to act on. */
  changed = false;
  #status: RunStatus = 'running';
  #reason: RunReason = {};
  #endedAt?: string;
  readonly #label = new Label();

  constructor(input: unknown, cancelled: Cancelled) {
    this.request = input;
    this.chain = nameIn(input);
    this.cancelled = cancelled;
    setHandler(statusQuery, () => this.report(queryTime()), { description: "The run's report as it stands." });
    setHandler(requestQuery, () => this.request, INTERNAL);
    drawOnDemand((now) => currentDetails(this.report(now), now, this.rerun()));
  }

  report(now = Date.now()): RunReport {
    const { state, facts } = this;
    const status = this.#shownStatus();
    return {
      chain: this.chain,
      target: this.target,
      status,
      ...this.#reason,
      paused: (state.paused && !state.closed) || undefined,
      behind: this.#reason.reasonCode === 'overlapWait' ? this.permit.state?.standing?.holders[0] : undefined,
      trigger: this.trigger,
      dryRun: this.dryRun,
      at: facts?.label.at,
      dueAt: facts?.label.dueAt,
      vars: facts?.vars,
      rerunOf: facts?.label.rerunOf,
      startedAt: isoTime(state.startedAt),
      endedAt: this.#endedAt,
      ...(this.stepsMayStart && status === 'running' && shownForecast(state, this.usualMs, now)),
      steps: stepReports(state, this.stepsMayStart),
    };
  }

  /** How to name this run in a rerun, unless it is one that cannot be rerun. */
  rerun(): Rerun | undefined {
    const info = workflowInfo();
    const { rerun, rerunOf, inlineChain } = this.facts?.label ?? {};
    if (info.workflowType !== WorkflowType.chain || (rerun && !rerunOf)) return undefined;
    return { reference: runReference(info), inlineChain };
  }

  show(status: RunStatus, reason: RunReason = {}): void {
    this.#status = status;
    this.#reason = reason;
    this.updateLabel();
  }

  updateLabel(): void {
    if (!this.facts) return;
    const status = this.#shownStatus();
    const listed = status === 'succeeded' ? kindOfSuccess(this.report(), this.facts.label) : status;
    this.#label.update(this.facts, { status, startedStep: this.startedStep, alert: this.alerts.standing }, listed);
  }

  close(status: RunStatus, reason?: RunReason): RunReport {
    this.state.closed = true;
    this.#endedAt = isoTime(Date.now());
    this.show(status, reason);
    return this.report();
  }

  #shownStatus(): RunStatus {
    return this.state.paused && this.#status === 'running' ? 'paused' : this.#status;
  }
}

// The name to go by until the input has been read.
function nameIn(input: unknown): string {
  if (typeof input === 'string') return wellFormed(input.slice(0, 100));
  if (typeof input !== 'object' || input === null) return 'chain';
  const { chain, name, rerunFrom } = input as Record<string, unknown>;
  return nameIn(chain ?? name ?? rerunFrom);
}
