// A full refresh of one view. Being full, it leaves a commit in each view that it covers.

import { randomUUID } from 'node:crypto';
import { wasDropped } from '../../../../engine/job/job.js';
import { counted, someOf } from '../../../../engine/text/text.js';
import { toJob } from '../../../../tenant/job-list.js';
import { readTable } from '../../../../tenant/table-versions.js';
import { FabricCallError } from '../../../fabric/access.js';
import { printStderr } from '../../../render/output.js';
import { type Finding, finding, notTested } from './assumptions.js';
import type { Trial } from './context.js';
import { endText } from './job-findings.js';
import { nameOf, readSamples, type Sample } from './onelake-findings.js';
import { patiently } from './patience.js';
import { hasEnded, isCompleted, latest, type TrialJobs } from './trial-jobs.js';

export class SelectionTrial {
  readonly #trial: Trial;
  readonly #name = `doctor-live-${randomUUID()}`;
  #mayBeSaved = false;

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  async run(views: Sample[], jobs: TrialJobs, follow: (done: () => boolean) => Promise<void>): Promise<Finding> {
    const { fabric, lakehouse, signal } = this.#trial;
    const before = views.length < 2 ? [] : await readSamples(this.#trial, views);
    const known = before.flatMap(({ reading, ...view }) => ('cursor' in reading ? [{ ...view, reading }] : []));
    const chosen = mostConnected(known);
    if (!chosen || known.length < 2) return notTested('selection', 'It takes two views whose logs can be read.');

    printStderr(`Refreshing only ${nameOf(chosen)}, in full.`);
    const definitionId = await this.#save(nameOf(chosen));
    if (typeof definitionId !== 'string') return definitionId;
    const job = await jobs.start(signal, definitionId);
    await follow(() => hasEnded(job));
    const after = await Promise.all(
      known.map((view) => readTable(fabric, { ...lakehouse, ...view }, view.reading.cursor, {}, { signal })),
    );
    await jobs.list(signal);
    const end = latest(job);
    const others = jobs.listed.filter(({ id }) => !jobs.started.some((ours) => ours.id === id)).map(toJob);
    if (!end || wasDropped(toJob(end), others))
      return notTested('selection', "Someone else's refresh ran at the same time.");
    if (!isCompleted(job)) return finding('selection', false, `The job ended ${endText(end)}.`, end.failure?.message);

    const unread = after.find((reading) => 'unknown' in reading);
    if (unread) return notTested('selection', 'A log could not be read again.', unread.unknown);
    const written = known.filter(({ reading: { cursor } }, index) => {
      const reading = after[index];
      return reading && 'changed' in reading && reading.changed && reading.cursor.version > cursor.version;
    });
    const extra = written.filter((view) => view !== chosen).map(nameOf);
    const measured =
      `The selected view got ${written.includes(chosen) ? 'a' : 'no'} commit, ` +
      `and ${extra.length} of ${counted(known.length - 1, 'other')} got one.`;
    const detail = `Selected: ${nameOf(chosen)}.${extra.length > 0 ? ` Also written: ${someOf(extra)}.` : ''}`;
    return finding('selection', written.includes(chosen) && extra.length === 0, measured, detail);
  }

  /** Deletes its definition, or says how to. It is found by name, since the reply that named it may have been lost. */
  async cleanUp(jobsHaveEnded: boolean): Promise<string[]> {
    if (!this.#mayBeSaved) return [];
    const { fabric, lakehouse, timing } = this.#trial;
    const command = `mlvchain fabric definitions delete --workspace ${lakehouse.workspaceId} ${lakehouse.itemId} ${this.#name}`;
    const left = [`The trial's definition may still be saved. Delete it with: ${command}`];
    if (!jobsHaveEnded) return left;
    try {
      await patiently(
        async () => {
          const saved = (await fabric.definitions.list(lakehouse)).find(
            ({ displayName }) => displayName === this.#name,
          );
          if (saved) await fabric.definitions.delete(lakehouse, saved.id);
        },
        { limitMs: timing.patienceMs / 5 },
      );
      return [];
    } catch (error) {
      if (!(error instanceof FabricCallError)) throw error;
      return left;
    }
  }

  async #save(view: string): Promise<string | Finding> {
    const { fabric, lakehouse, timing, signal } = this.#trial;
    const create = (): Promise<{ id: string }> =>
      fabric.definitions.create(lakehouse, {
        displayName: this.#name,
        currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: [view] },
        settings: { refreshMode: 'Full' },
      });
    this.#mayBeSaved = true;
    try {
      return (await patiently(create, { limitMs: timing.patienceMs, signal, repeatable: false })).id;
    } catch (error) {
      if (!(error instanceof FabricCallError && error.cause.kind === 'refused')) throw error;
      this.#mayBeSaved = false;
      return finding('selection', false, `The definition was refused as ${error.cause.code}.`, error.cause.message);
    }
  }
}

/** Fabric could take along the views above the selected one, or those below it. One that has both shows either. */
function mostConnected<T extends Sample>(views: readonly T[]): T | undefined {
  const reads = (reader: T, view: T): boolean =>
    reader.view?.sources?.some((source) => nameOf(source) === nameOf(view)) ?? false;
  const sides = (view: T): number =>
    Number(views.some((other) => reads(view, other))) + Number(views.some((other) => reads(other, view)));
  return views.toSorted((a, b) => sides(b) - sides(a))[0];
}
