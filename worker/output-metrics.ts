// Each output's freshness, as gauges. They come from the records and OneLake, so they are right after a restart too.

import type { MetricMeter } from '@temporalio/common';
import { Metric } from '../engine/wire-names.js';
import { FRESHNESS_STATES, type Overview } from '../freshness/overview/overview.js';

export function exportOutputs(meter: MetricMeter, taskQueue: string): (overview: Overview) => void {
  const gauge = (name: string, description: string) => meter.createGauge(name, 'float', undefined, description);
  const lag = gauge(Metric.outputLag, 'The age of the oldest source commit that an output lacks');
  const target = gauge(Metric.outputTargetLag, "An output's target lag");
  const state = gauge(Metric.outputState, '1 for the state that an output is in, and 0 for the others');
  const attention = gauge(Metric.attention, 'How many things need a person');
  const checkedAt = gauge(Metric.checkedAt, 'When these were last read');
  let known = new Map<string, { output: string; owner: string; taskQueue: string }>();

  return (overview) => {
    const rows = new Map(
      overview.entries
        .filter(({ row }) => row.targetLagSeconds !== null)
        .map(({ row }) => [`${row.name} ${row.owner}`, row]),
    );
    const next = new Map(
      [...rows].map(([key, { name, owner }]) => [key, { output: name, owner: owner ?? '', taskQueue }]),
    );
    // A gauge cannot be removed, so that of an output which has gone is set to 0.
    for (const [key, tags] of new Map([...known, ...next])) {
      const row = rows.get(key);
      lag.set(row?.lagSeconds ?? 0, tags);
      target.set(row?.targetLagSeconds ?? 0, tags);
      for (const one of FRESHNESS_STATES) state.set(Number(one === row?.state), { ...tags, state: one });
    }
    known = next;
    attention.set(overview.attention.length, { taskQueue });
    checkedAt.set(Date.parse(overview.checkedAt) / 1000, { taskQueue });
  };
}
