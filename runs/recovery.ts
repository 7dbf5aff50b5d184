// Whether a success is the first after an alert. The task queue's record has the runs that sent one.

import { isOpen } from '../engine/report/report.js';
import type { RunKey, RunLabel } from '../engine/report/run-label.js';
import { describeRun } from './listed-run.js';
import { addToRecord, type Records, readRecord } from './records.js';
import * as replay from './replay/alerted-runs.js';

export type Success = Pick<RunLabel, 'chain' | 'target' | 'at' | 'partial' | 'backfill' | 'rerunOf'>;

export type AlertedRun = RunKey & { at: string; failed: boolean };

export function recordAlert(
  records: Records,
  name: Pick<RunLabel, 'chain' | 'target'>,
  run: RunKey & { at: string },
  recovered: boolean,
): Promise<void> {
  const now = Date.now();
  const sent = recovered ? { runs: [], recoveredAt: now } : { runs: [{ ...run, sentAt: now }], recoveredAt: 0 };
  return addToRecord(records, undefined, { alerts: { [keyOf(name)]: sent } });
}

/** The earlier run whose alert this success answers. Part of a chain, or an old day, answers only for its own rerun. */
export async function alertAnswered(
  records: Records & { asker?: RunKey },
  success: Success,
): Promise<AlertedRun | undefined> {
  const { alerts = {} } = await readRecord(records);
  const own = alerts[keyOf(success)];
  const { runs, recoveredAt } = own ?? { runs: await replay.alertedRuns(records, success), recoveredAt: 0 };
  if (!own) await addToRecord(records, undefined, { alerts: { [keyOf(success)]: { runs, recoveredAt } } });
  // A run that was refused may not have got as far as its target.
  const untargeted = success.target === undefined ? [] : (alerts[keyOf({ chain: success.chain })]?.runs ?? []);
  const whole = !success.partial && !success.backfill;
  for (const sent of [...runs, ...untargeted].sort((a, b) => b.sentAt - a.sentAt)) {
    const { workflowId, runId, at, sentAt } = sent;
    if (sentAt <= recoveredAt || runId === records.asker?.runId || !(whole || success.rerunOf?.runId === runId))
      continue;
    // A watch's runs overlap, and one that began earlier says nothing of a later failure.
    if (at > success.at && sentAt > Date.parse(success.at) && success.rerunOf?.runId !== runId) continue;
    // One that has passed retention is answered all the same.
    const run = await describeRun(records.client, workflowId, runId);
    if ((run && isOpen(run)) || (untargeted.includes(sent) && !run?.label?.refused)) continue;
    return { workflowId, runId, at, failed: run?.status === 'failed' };
  }
  return undefined;
}

function keyOf({ chain, target }: Pick<RunLabel, 'chain' | 'target'>): string {
  return JSON.stringify([chain, target]).normalize().toLowerCase();
}
