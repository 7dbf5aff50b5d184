import { defineSearchAttributeKey } from '@temporalio/common';
import { upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import type { RunLabel } from '../../engine/report/run-label.js';
import type { RunFacts } from '../../engine/run/run-plan.js';
import { Memo, SearchAttribute } from '../../engine/wire-names.js';

/** Keeps a run's memo, and its search attributes if the namespace has them, in step with its status. */
export class Label {
  #written?: Pick<RunLabel, 'status' | 'startedStep' | 'alert'>;

  /** `listed` is the status for Temporal's list. */
  update(
    facts: RunFacts,
    { status, startedStep, alert }: Pick<RunLabel, 'status' | 'startedStep' | 'alert'>,
    listed: string,
  ): void {
    const written = this.#written;
    if (written?.status === status && written.startedStep === startedStep && written.alert === alert) return;
    this.#written = { status, startedStep, alert };
    upsertMemo({ [Memo.run]: { ...facts.label, status, startedStep, alert } satisfies RunLabel });
    if (!facts.hasSearchAttributes || written?.status === status) return;
    upsertSearchAttributes([
      { key: defineSearchAttributeKey(SearchAttribute.chain, 'KEYWORD'), value: facts.label.chain },
      { key: defineSearchAttributeKey(SearchAttribute.status, 'KEYWORD'), value: listed },
    ]);
  }
}
