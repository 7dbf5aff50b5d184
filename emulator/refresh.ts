import type { Failure } from './failure.js';
import type { Job, ViewOutcome } from './job.js';
import type { JobPlan } from './options.js';
import type { ViewPlan } from './sql/options.js';
import { isCalled, type View } from './view.js';

/** One view's part of a refresh. */
export interface Turn {
  readonly view: View;
  readonly plan: ViewPlan;
  /** Replaced once, when the turn is over. */
  outcome: ViewOutcome;
  dueAt: number;
  fails: boolean;
}

/** A job's way through its views. Each has an equal share of the job's time, and ends at the end of that share. */
export class Refresh {
  readonly job: Job;
  readonly turns: readonly Turn[];

  /** `views` are in dependency order, and `busy` are those that it leaves to another run. */
  constructor(job: Job, views: readonly View[], plan: JobPlan, busy: ReadonlySet<View>) {
    this.job = job;
    const { startedAt, plannedEndAt } = job;
    const lengthMs = Number.isFinite(plannedEndAt) ? plannedEndAt - startedAt : plannedEndAt;
    this.turns = views.map((view, index) => {
      const own = (plan.views ?? []).filter(({ name }) => name === undefined || isCalled(view, name));
      return {
        view,
        plan: Object.assign({ policy: plan.policy }, ...own),
        outcome: { name: view.fullName, status: plan.fail || busy.has(view) ? 'skipped' : 'pending' },
        dueAt: startedAt + Math.floor((lengthMs * (index + 1)) / views.length),
        fails: false,
      };
    });
    for (const { view, plan } of this.turns) if (plan.fail) this.fail(view, plan.fail);
  }

  get pending(): Turn[] {
    return this.turns.filter(({ outcome }) => outcome.status === 'pending');
  }

  /** Unless the view's turn is over, it will fail, and so will the job. The views below it are skipped. */
  fail(view: View, failure: Failure): void {
    const { pending } = this;
    const own = pending.find((turn) => turn.view === view);
    if (!own) return;
    own.fails = true;
    this.job.failAtEnd(failure);
    const lost = new Set([view]);
    for (const turn of pending.filter((other) => other !== own)) {
      if (!turn.view.reads().some((above) => lost.has(above))) continue;
      lost.add(turn.view);
      turn.outcome = { name: turn.view.fullName, status: 'skipped' };
    }
  }

  /** The pending turns that are over by now, with their times. Those that a stopped job never reached are skipped. */
  takeDue(now: number): { turn: Turn; at: number }[] {
    const { endedAt } = this.job.stateAt(now);
    return this.pending.flatMap((turn) => {
      if (turn.dueAt <= (endedAt ?? now)) return { turn, at: turn.dueAt };
      if (endedAt === undefined) return [];
      if (this.job.reachesLastView) return { turn, at: endedAt };
      turn.outcome = { name: turn.view.fullName, status: 'skipped' };
      return [];
    });
  }
}
