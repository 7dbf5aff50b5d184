// A week of one typed chain on a virtual clock: the product's own watch, beside three other ways.
import { parseChain } from '../chain/parse-chain.js';
import { graphOf } from '../engine/plan/graph.js';
import { forecast } from '../engine/run/forecast.js';
import { seeded } from '../test/support/random.js';
import { Clock, DAY, HOUR, MINUTE, type Process, WEEK } from '../test/support/virtual-clock.js';
import { commitTimes, lakehouseOf, MONDAY, VirtualTenant } from '../test/support/virtual-tenant.js';
import { prepared, VirtualWorker } from '../test/support/virtual-worker.js';
import { sized } from './size.js';

const LAG = HOUR;
const LAYERS = [8, 6, 4, 2];

/** Each step is a lakehouse with one view. The first layer reads the sources `t0` to `t7`. */
async function estate(seed: number) {
  const [random, noise] = [seeded(seed), seeded(seed + 1000)];
  const [steps, views] = [{}, []];
  for (const [layer, width] of LAYERS.entries()) {
    for (let n = 0; n < width; n++) {
      const pick = (): string => `s${layer - 1}_${random.int(0, LAYERS[layer - 1] - 1)}`;
      const dependsOn = layer === 0 ? [] : [...new Set(Array.from({ length: random.int(1, 3) }, pick))];
      const reads = layer === 0 ? [`raw/dbo.t${n}`] : dependsOn.map((above) => `${above}/dbo.v`);
      const name = `s${layer}_${n}`;
      steps[name] = { lakehouse: name, dependsOn, sources: reads.map((key) => key.replace('/', '.')) };
      views.push({ key: `${name}/dbo.v`, reads, ms: random.int(2 * MINUTE, 6 * MINUTE) });
    }
  }
  const { atRandom, office, nightly } = commitTimes(random);
  const times = [
    office(20 * MINUTE),
    office(20 * MINUTE),
    atRandom(4 * HOUR),
    atRandom(4 * HOUR),
    nightly(),
    nightly(),
    nightly(),
    atRandom(3 * DAY),
  ];
  const clock = new Clock(MONDAY);
  const cost = ([view]) => ({ ms: (view?.ms ?? 2 * MINUTE) * Math.exp(0.1 * noise.normal()) });
  const tenant = new VirtualTenant(clock, views, new Map(times.map((some, n) => [`raw/dbo.t${n}`, some])), cost);
  const plan = await prepared(
    parseChain({ name: 'estate', workspace: 'w', targetLag: '1h', concurrency: 8, steps }).chain,
  );
  return { clock, tenant, plan, worker: new VirtualWorker(clock, tenant) };
}

/** The longest period that keeps the lag when every step takes its usual time. */
function* cron({ clock, tenant, plan, worker }, force: boolean): Process {
  const usualMs = new Map([...tenant.views.values()].map(({ key, ms }) => [lakehouseOf(key), ms + 10_000]));
  const periodMs = LAG - forecast(graphOf(plan.chain.steps), usualMs, plan.chain.concurrency).remainingMs;
  for (let at = clock.now; ; at += periodMs) {
    yield at;
    yield* worker.run(plan, undefined, {}, force);
  }
}

function nextCommit({ clock, tenant }): number {
  const sources = [...tenant.commits].filter(([key]) => !tenant.views.has(key));
  return Math.min(...sources.map(([, times]) => times.find((time) => time > clock.now) ?? Number.POSITIVE_INFINITY));
}

/** The share of the week's commits that every view below them held within the lag. */
function shareInTime(tenant: VirtualTenant): number {
  const inTime = [...tenant.commits]
    .filter(([key]) => !tenant.views.has(key))
    .flatMap(([root, times]) =>
      times.map((time) => [...tenant.views.keys()].every((view) => tenant.heldAt(view, root, time) - time <= LAG)),
    );
  return inTime.filter(Boolean).length / inTime.length;
}

const WAYS = {
  targetLag: ({ worker, plan }) => worker.watch(plan),
  'a cron': (one) => cron(one, true),
  'a run at once on each change': (one) => one.worker.watch(one.plan, () => nextCommit(one)),
  'a cron that skips unchanged steps': (one) => cron(one, false),
};

export async function benchLag(): Promise<string[]> {
  const seeds = Array.from({ length: sized(20, 1) }, (_, seed) => seed + 1);
  const figures = [];
  for (const [way, play] of Object.entries(WAYS)) {
    let [jobs, inTime] = [0, 0];
    for (const seed of seeds) {
      const one = await estate(seed);
      one.clock.start(play(one));
      one.clock.play(MONDAY + sized(WEEK + LAG, DAY));
      jobs += one.tenant.jobs.length / seeds.length;
      inTime += shareInTime(one.tenant) / seeds.length;
    }
    figures.push({ way, jobs, inTime });
  }
  const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
  return figures.map(
    ({ way, jobs, inTime }, n) =>
      `${way}: ${Math.round(jobs)} jobs, ${percent(inTime)} of commits in time${n === 0 ? '' : `; targetLag takes ${percent(figures[0].jobs / jobs)} of these jobs`}`,
  );
}
