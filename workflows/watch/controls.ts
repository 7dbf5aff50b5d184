import { defineQuery, metricMeter, setHandler } from '@temporalio/workflow';
import type { ControlDecision } from '../../engine/run/controls.js';
import { decidePause } from '../../engine/run/controls.js';
import { isoTime } from '../../engine/text/duration.js';
import { code } from '../../engine/text/markdown.js';
import { cut } from '../../engine/text/text.js';
import { reportAt, type WatchReport, watchLines } from '../../engine/watch/watch-report.js';
import type { WatchName, WatchState } from '../../engine/watch/watch-state.js';
import { Control, Metric, Query, Signal } from '../../engine/wire-names.js';
import { registerControl } from '../shared/controls.js';
import { INTERNAL, recheckSignal } from '../shared/messages.js';
import { drawOnDemand, queryTime } from '../shared/on-demand.js';

/** How a watch shows itself, and what an operator can ask of it. */
export class Watch {
  readonly name: WatchName;
  readonly state: WatchState;
  /** Something happened that the watch has yet to act on. */
  changed = false;
  /** A person is behind that, and expects the sources to be read anew. */
  afresh = false;

  constructor(name: WatchName, state: WatchState) {
    this.name = name;
    this.state = state;
    setHandler(defineQuery(Query.status), () => this.#report(queryTime()), {
      description: "The chain's lags, and its next run.",
    });
    setHandler(defineQuery(Query.watchState), () => state, INTERNAL);
    setHandler(recheckSignal, () => this.#wake(), INTERNAL);
    drawOnDemand((now) =>
      watchLines(this.#report(now))
        .map((line) => code(cut(line, 600)))
        .join('\n\n'),
    );
    this.#control(Control.pause, 'Start no further run until resume. No input.', (argument) =>
      decidePause(state, true, argument, 'watch'),
    );
    this.#control(Control.resume, 'Start runs again after a pause. No input.', (argument) =>
      decidePause(state, false, argument, 'watch'),
    );
    this.#control(Signal.runNow, 'Refresh what has changed now, without waiting for the lag. No input.', () =>
      state.paused
        ? { refusal: 'The watch is paused. Resume it first.' }
        : { apply: (now) => Object.assign(state, { runNowAt: now }) },
    );
  }

  showLag(): void {
    const { chain, target = '' } = this.name;
    const { lags } = this.state.report ?? {};
    if (!lags) return;
    metricMeter
      .createGauge(
        Metric.lag,
        'float',
        undefined,
        'The age of the oldest source commit that an output of a chain lacks',
      )
      .set(Math.max(...lags.map(({ lagMs }) => lagMs)) / 1000, { chain, target });
  }

  #report(now: number): WatchReport {
    const { report = { status: 'unknown', steps: [], problems: [] }, paused, runs, nextLookAt } = this.state;
    const [oldest] = runs;
    return reportAt(
      {
        ...this.name,
        ...report,
        ...(paused && { status: 'paused', nextRunAt: undefined }),
        openRun: report.openRun ?? (oldest && { workflowId: oldest.workflowId, runId: oldest.runId }),
        nextLookAt: nextLookAt === undefined ? undefined : isoTime(nextLookAt),
      },
      now,
    );
  }

  #control(name: string, description: string, decide: (argument: unknown) => ControlDecision): void {
    registerControl(name, description, decide, () => this.#wake());
  }

  #wake(): void {
    Object.assign(this, { changed: true, afresh: true });
  }
}
