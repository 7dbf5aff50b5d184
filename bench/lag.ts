// A week of an estate on a virtual clock: the product's own watch, scheduling and reuse, beside three other ways.
import { parseChain } from '../chain/parse-chain.js';
import { decideReuse, versionsRead } from '../engine/job/reuse/decide.js';
import type { JobRecord, Source } from '../engine/job/reuse/rules.js';
import type { Chain } from '../engine/plan/chain.js';
import { descendants, graphOf } from '../engine/plan/graph.js';
import type { TableCursor, TableReading } from '../engine/plan/table-version.js';
import { forecast, workBehind } from '../engine/run/forecast.js';
import { markEnded, markSkipped, markStarted } from '../engine/run/run-events.js';
import { addSteps, newRun } from '../engine/run/run-state.js';
import { stepsToStart } from '../engine/run/scheduling.js';
import { nextRun, pollEveryMs } from '../engine/watch/next-run.js';
import {
  newWatch,
  sourcesToRead,
  type WatchedRunEnd,
  withChain,
  withReadings,
  withRunEnd,
} from '../engine/watch/watch-state.js';
import { seeded } from '../test/support/random.js';
import { sized } from './size.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const WEEK = 7 * DAY;
const LAG = HOUR;
const LAYERS = [8, 6, 4, 2];
// From a job's end to the next step's start: the poll that sees it, and the hand-over.
const NOTICE_MS = 10_000;

type Random = ReturnType<typeof seeded>;

/** One estate, with a record of what each view holds. Tables are the sources `t0` to `t7`, and each step's view. */
class Estate {
  readonly chain: Chain;
  readonly usualMs = new Map<string, number>();
  /** Each table's commit times. Those of a source lie ahead, and count once the clock has passed them. */
  readonly commits = new Map<string, number[]>();
  readonly jobs: { step: string; startedAt: number; endedAt: number }[] = [];
  readonly #records = new Map<string, JobRecord>();
  readonly #random: Random;

  constructor(seed: number) {
    const random = seeded(seed);
    this.#random = seeded(seed + 1000);
    const steps: Record<string, object> = {};
    for (const [layer, width] of LAYERS.entries()) {
      for (let n = 0; n < width; n++) {
        const pick = (): string => `s${layer - 1}-${random.int(0, (LAYERS[layer - 1] ?? 1) - 1)}`;
        const dependsOn = layer === 0 ? [] : [...new Set(Array.from({ length: random.int(1, 3) }, pick))];
        steps[`s${layer}-${n}`] = { lakehouse: 'lh', dependsOn };
        this.usualMs.set(`s${layer}-${n}`, random.int(2 * MINUTE, 6 * MINUTE));
      }
    }
    this.chain = parseChain({ name: 'estate', workspace: 'w', concurrency: 8, steps }).chain;
    const inOfficeHours = (time: number): boolean => time < 5 * DAY && time % DAY >= 8 * HOUR && time % DAY < 18 * HOUR;
    const atRandom = (meanMs: number): number[] => {
      const times = [];
      for (let time = 0; time < WEEK; time += meanMs * Math.log(1 / (1 - random.unit()))) times.push(Math.round(time));
      return times.slice(1);
    };
    const nightly = (): number[] => Array.from({ length: 7 }, (_, day) => day * DAY + random.int(HOUR, 4 * HOUR));
    const office = (): number[] => atRandom(20 * MINUTE).filter(inOfficeHours);
    const times = [
      office(),
      office(),
      atRandom(4 * HOUR),
      atRandom(4 * HOUR),
      nightly(),
      nightly(),
      nightly(),
      atRandom(3 * DAY),
    ];
    for (const [n, commits] of times.entries()) this.commits.set(`t${n}`, commits);
  }

  sourcesOf(step: string): Source[] {
    const names = step.startsWith('s0') ? [`t${step.slice(3)}`] : (this.chain.steps[step]?.dependsOn ?? []);
    return names.map((name) => ({ name, key: name, problem: '' }));
  }

  read(table: string, since: TableCursor | null | undefined, now: number): TableReading {
    const times = this.commits.get(table) ?? [];
    let version = since?.version ?? 0;
    while ((times[version] ?? Number.POSITIVE_INFINITY) <= now) version += 1;
    const cursor = { path: table, version, etag: '' };
    return {
      cursor,
      changed: since?.version !== version,
      firstChangeAt: since ? times[since.version] : undefined,
      now,
    };
  }

  nextCommitAfter(now: number): number {
    return Math.min(
      ...[...this.commits.values()].map((times) => times.find((time) => time > now) ?? Number.POSITIVE_INFINITY),
    );
  }

  /** Plays a run of these steps, and returns when it ends. */
  run(selected: string[], from: number, reuses: boolean): { endedAt: number; end: WatchedRunEnd } {
    const run = newRun(from);
    addSteps(run, this.chain);
    for (const name of run.order) if (!selected.includes(name)) markSkipped(run, name, 'notSelected');
    const rank = workBehind(run.graph, this.usualMs);
    const end: WatchedRunEnd = { status: 'succeeded', succeeded: {} };
    const open: { name: string; endsAt: number }[] = [];
    for (let now = from; ; ) {
      for (const { name } of stepsToStart(run, () => rank)) {
        markStarted(run, name, now);
        const tookMs = this.#step(name, now, reuses);
        end.succeeded[name] = { versions: this.#records.get(name)?.versions, tookMs };
        open.push({ name, endsAt: now + (tookMs ?? 1000) });
      }
      const first = open.sort((a, b) => a.endsAt - b.endsAt).shift();
      if (!first) return { endedAt: now, end };
      now = first.endsAt;
      markEnded(run, first.name, { status: 'succeeded', attempts: 1 }, now);
    }
  }

  /** The share of the week's commits that every view below them held within the lag. */
  shareInTime(): number {
    const graph = graphOf(this.chain.steps);
    const inTime = LAYERS.slice(0, 1).flatMap((width) =>
      Array.from({ length: width }, (_, n) => n).flatMap((n) =>
        (this.commits.get(`t${n}`) ?? []).map((time) => {
          const heldAt = new Map<string, number>();
          for (const step of [`s0-${n}`, ...[...descendants(graph, `s0-${n}`)].sort()]) {
            const readyAt = Math.max(time, ...(graph.get(step) ?? []).map((above) => heldAt.get(above) ?? 0));
            heldAt.set(
              step,
              this.jobs.find((job) => job.step === step && job.startedAt >= readyAt)?.endedAt ??
                Number.POSITIVE_INFINITY,
            );
          }
          return Math.max(...heldAt.values()) - time <= LAG;
        }),
      ),
    );
    return inTime.filter(Boolean).length / inTime.length;
  }

  #step(step: string, now: number, reuses: boolean): number | undefined {
    const [sources, last] = [this.sourcesOf(step), this.#records.get(step)];
    const readings = Object.fromEntries(sources.map(({ key }) => [key, this.read(key, last?.versions?.[key], now)]));
    const evidence = { last, readings };
    if (reuses && decideReuse({ sources, maxAgeMs: WEEK }, evidence, { after: { listed: true } }, now).reuse)
      return undefined;
    const endedAt = now + (this.usualMs.get(step) ?? 0) * Math.exp(0.1 * this.#random.normal());
    this.jobs.push({ step, startedAt: now, endedAt });
    this.commits.set(step, [...(this.commits.get(step) ?? []), endedAt]);
    this.#records.set(step, {
      job: { id: step, status: 'Completed' },
      startedAt: now,
      versions: versionsRead(evidence),
    });
    return endedAt + NOTICE_MS - now;
  }
}

/** With `atOnce`, a run starts as soon as a commit has landed and no other run is open. */
function watch(estate: Estate, atOnce: boolean): void {
  const state = newWatch();
  const entries = Object.entries(estate.chain.steps).map(([name, { dependsOn }]) => [
    name,
    { dependsOn, fingerprint: '', itemId: name, sources: estate.sourcesOf(name) },
  ]);
  withChain(
    state,
    { hash: '', lagMs: LAG, concurrency: estate.chain.concurrency, steps: Object.fromEntries(entries) },
    0,
  );
  for (let now = 0; now < WEEK + LAG; ) {
    const wanted = [...sourcesToRead(state)];
    withReadings(
      state,
      new Map(wanted.map(([id, { source, since }]) => [id, estate.read(source.key, since, now)])),
      now,
      now,
    );
    const next = nextRun(state);
    if (next && (atOnce || next.at <= now)) {
      state.run = { workflowId: '', runId: '', startedAt: now, carries: next.carries };
      const { endedAt, end } = estate.run(Object.keys(next.carries), now, true);
      now = endedAt;
      withRunEnd(state, end, now);
    } else if (atOnce) now = estate.nextCommitAfter(now);
    else now = Math.min(now + pollEveryMs(state), next?.at ?? Number.POSITIVE_INFINITY);
  }
}

/** The longest period that keeps the lag when every step takes its usual time. */
function cron(estate: Estate, skipsUnchanged: boolean): void {
  const { chain, usualMs } = estate;
  const withNotice = new Map([...usualMs].map(([name, ms]) => [name, ms + NOTICE_MS]));
  const periodMs = LAG - forecast(graphOf(chain.steps), withNotice, chain.concurrency).remainingMs;
  for (let now = 0; now < WEEK + LAG; now += periodMs) estate.run(Object.keys(chain.steps), now, skipsUnchanged);
}

const WAYS: Record<string, (estate: Estate) => void> = {
  targetLag: (estate) => watch(estate, false),
  'a cron': (estate) => cron(estate, false),
  'a run at once on each change': (estate) => watch(estate, true),
  'a cron that skips unchanged steps': (estate) => cron(estate, true),
};

export function benchLag(): string[] {
  const seeds = Array.from({ length: sized(20, 1) }, (_, seed) => seed + 1);
  const figures = Object.entries(WAYS).map(([way, play]) => {
    const estates = seeds.map((seed) => new Estate(seed));
    for (const estate of estates) play(estate);
    const mean = (value: (estate: Estate) => number): number =>
      estates.reduce((sum, estate) => sum + value(estate), 0) / estates.length;
    return { way, jobs: mean(({ jobs }) => jobs.length), inTime: mean((estate) => estate.shareInTime()) };
  });
  const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
  return figures.map(
    ({ way, jobs, inTime }, n) =>
      `${way}: ${Math.round(jobs)} jobs, ${percent(inTime)} of commits in time${n === 0 ? '' : `; targetLag takes ${percent((figures[0]?.jobs ?? 0) / jobs)} of these jobs`}`,
  );
}
