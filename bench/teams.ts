// A week of three teams over shared silver lakehouses, on a virtual clock.
import { keysFor } from '../chain/derived/step-views.js';
import { parseChain } from '../chain/parse-chain.js';
import { durationMs } from '../engine/text/duration.js';
import { seeded } from '../test/support/random.js';
import { Clock, DAY, HOUR, MINUTE, type Process, WEEK } from '../test/support/virtual-clock.js';
import { commitTimes, lakehouseOf, MONDAY, VirtualTenant } from '../test/support/virtual-tenant.js';
import { prepared, VirtualWorker } from '../test/support/virtual-worker.js';
import { sized } from './size.js';

const LAGS = { sales: '30m', marketing: '4h', finance: '24h' };
const TEAMS = Object.keys(LAGS);
const SILVERS = ['silver0', 'silver1', 'silver2'];
const [START_MS, IDLE_VIEW_MS, AT_ONCE] = [1.5 * MINUTE, 0.1 * MINUTE, 5];
const [PLAYED_MS, ESTATES] = sized([WEEK, 20], [3 * HOUR, 1]);

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

function jobCost(viewsMs: number[]): { ms: number; sparkMs: number } {
  const lanes = Array(AT_ONCE).fill(0);
  for (const ms of viewsMs) lanes[lanes.indexOf(Math.min(...lanes))] += ms;
  return { ms: START_MS + Math.max(...lanes), sparkMs: START_MS + sum(viewsMs) };
}

function estate(seed: number, lags = LAGS) {
  const [random, noise] = [seeded(seed), seeded(seed + 1000)];
  const { atRandom, office, nightly } = commitTimes(random);
  const kinds = [
    () => office(20 * MINUTE),
    () => atRandom(15 * MINUTE),
    () => atRandom(4 * HOUR),
    nightly,
    nightly,
    () => atRandom(3 * DAY),
  ];
  const commits = new Map(
    Array.from({ length: 24 }, (_, n) => [
      `raw/dbo.t${n}`,
      kinds[Math.floor(n / 4)]().filter((time) => time < PLAYED_MS),
    ]),
  );
  const viewMs = (): number => random.int(0.5 * MINUTE, 3 * MINUTE);
  const silver = [...commits.keys()].map((source, n) => ({
    key: `${random.pick(SILVERS)}/dbo.s${n}`,
    reads: [source],
    ms: viewMs(),
  }));
  const gold = TEAMS.flatMap((team) =>
    Array.from({ length: 6 }, (_, n) => {
      const first = random.int(0, 23);
      const reads = [silver[first].key, silver[(first + random.int(1, 23)) % 24].key];
      return { key: `${team}/dbo.g${n}`, reads, ms: viewMs(), lag: lags[team] };
    }),
  );
  for (const view of silver) if (!gold.some(({ reads }) => reads.includes(view.key))) view.lag = '24h';
  const clock = new Clock(MONDAY);
  const cost = (views) => jobCost(views.map((view) => (view ? view.ms * (0.9 + 0.2 * noise.unit()) : IDLE_VIEW_MS)));
  const tenant = new VirtualTenant(clock, [...silver, ...gold], commits, cost);
  return { clock, tenant, worker: new VirtualWorker(clock, tenant), views: [...silver, ...gold] };
}

const viewsIn = (views, lakehouse: string) => views.filter(({ key }) => lakehouseOf(key) === lakehouse);
const readBy = (views, lakehouse: string): string[] => [
  ...new Set(viewsIn(views, lakehouse).flatMap(({ reads }) => reads)),
];
const silversOf = (views, team: string): string[] => [...new Set(readBy(views, team).map(lakehouseOf))];

function typedChain(views, name: string, lakehouses: string[], targetLag?: string) {
  const steps = lakehouses
    .filter((lakehouse) => viewsIn(views, lakehouse).length > 0)
    .map((lakehouse) => {
      const sources = readBy(views, lakehouse).map((key) => key.replace('/', '.'));
      return [
        lakehouse,
        { lakehouse, sources, dependsOn: TEAMS.includes(lakehouse) ? silversOf(views, lakehouse) : [] },
      ];
    });
  return parseChain({ name, workspace: 'w', targetLag, steps: Object.fromEntries(steps) }).chain;
}

/** The team with the longest lag also looks after the silver lakehouses that no team reads. */
const chainOfTeam = (views, team: string) =>
  prepared(typedChain(views, team, [...(team === 'finance' ? SILVERS : silversOf(views, team)), team], LAGS[team]));

function derivedChain(views) {
  const chain = typedChain(views, 'analytics', [...SILVERS, ...TEAMS]);
  const address = (key: string) => ({
    workspace: 'w',
    lakehouse: lakehouseOf(key),
    schema: 'dbo',
    table: key.split('.')[1],
  });
  for (const [name, step] of Object.entries(chain.steps)) {
    const own = viewsIn(views, name).map(({ key, reads, lag }) => ({
      address: address(key),
      reads: reads.map(address),
      hash: '',
      targetLag: lag,
    }));
    Object.assign(step, keysFor(own));
  }
  return prepared(chain);
}

/** The longest period that keeps the lag when every view has new input. */
function* cron({ clock, worker, views }, plan, team: string): Process {
  const jobMs = (lakehouse: string): number => jobCost(viewsIn(views, lakehouse).map(({ ms }) => ms)).ms + 10_000;
  const periodMs = durationMs(LAGS[team]) - Math.max(...SILVERS.map(jobMs)) - jobMs(team);
  for (let at = clock.now; ; at += periodMs) {
    yield at;
    yield* worker.run(plan, undefined, {}, true);
  }
}

const WAYS = {
  'lags on the views': async (one) => [one.worker.watch(await derivedChain(one.views))],
  'a watch for each team, over whole lakehouses': (one) =>
    Promise.all(TEAMS.map(async (team) => one.worker.watch(await chainOfTeam(one.views, team)))),
  'a cron for each team': (one) =>
    Promise.all(TEAMS.map(async (team) => cron(one, await chainOfTeam(one.views, team), team))),
};

/** For each team, whether each commit reached each of these views in time. */
function shares({ tenant, views }, counts = (_view) => true): number[] {
  return TEAMS.map((team) => {
    const inTime = viewsIn(views, team)
      .filter(counts)
      .flatMap(({ key, lag }) =>
        tenant
          .rootsOf(key)
          .flatMap((root) =>
            tenant.commits.get(root).map((time) => tenant.heldAt(key, root, time) - time <= durationMs(lag)),
          ),
      );
    return inTime.length === 0 ? 1 : inTime.filter(Boolean).length / inTime.length;
  });
}

async function play(one, way = WAYS['lags on the views'], counts?) {
  for (const process of await way(one)) one.clock.start(process);
  one.clock.play(MONDAY + PLAYED_MS);
  const jobs = [...one.tenant.jobs];
  // The week's last commits are still owed their lag, but what that takes is next week's cost.
  one.clock.play(MONDAY + PLAYED_MS + sized(DAY, HOUR));
  const failed = jobs.filter((job) => job.failed);
  const alerts = one.worker.alerts.filter(({ event }) => event === 'late').length;
  const refreshes = sum(jobs.map(({ views }) => views.length));
  const minutes = (ms: number[]): number => sum(ms) / MINUTE;
  const [spark, running] = [
    minutes(jobs.map(({ sparkMs }) => sparkMs)),
    minutes(jobs.map(({ startedAt, endedAt }) => endedAt - startedAt)),
  ];
  return {
    jobs: jobs.length,
    spark,
    running,
    refreshes,
    failed: failed.length,
    alerts,
    ...Object.assign({}, shares(one, counts)),
  };
}

/** Each view and each job runs as seldom as its commits' deadlines allow, knowing them all, and with no wait for a lock. */
function floor({ tenant, views }) {
  const fewest = (windows: number[][]): number => {
    let [count, last] = [0, 0];
    for (const [from, to] of windows.toSorted((a, b) => a[1] - b[1]))
      if (from > last && to < MONDAY + PLAYED_MS) [count, last] = [count + 1, to];
    return count;
  };
  const alone = (view): number => START_MS + view.ms;
  const windowsOf = (view): number[][] => {
    const outputs = view.lag ? [view] : views.filter(({ reads }) => reads.includes(view.key));
    const slackMs = Math.min(
      ...outputs.map((output) => durationMs(output.lag) - alone(view) - (output === view ? 0 : alone(output))),
    );
    return view.reads.flatMap((source) => {
      const aboveMs = tenant.views.has(source) ? alone(tenant.views.get(source)) : 0;
      return tenant.commits.get(tenant.rootsOf(source)[0]).map((time) => [time + aboveMs, time + slackMs]);
    });
  };
  const jobs = sum([...SILVERS, ...TEAMS].map((lakehouse) => fewest(viewsIn(views, lakehouse).flatMap(windowsOf))));
  const counts = views.map((view) => fewest(windowsOf(view)));
  return {
    jobs,
    refreshes: sum(counts),
    spark: (jobs * START_MS + sum(views.map(({ ms }, n) => ms * counts[n]))) / MINUTE,
  };
}

async function meanOf(measure: (seed: number) => object): Promise<Record<string, number>> {
  const mean = {};
  for (let seed = 1; seed <= ESTATES; seed++)
    for (const [name, value] of Object.entries(await measure(seed))) mean[name] = (mean[name] ?? 0) + value / ESTATES;
  return mean;
}

const costText = ({ jobs, refreshes, spark }): string =>
  `${Math.round(jobs)} jobs, ${Math.round(refreshes)} refreshes of a view, ${Math.round(spark)} Spark minutes`;
const inTimeText = (mean): string => TEAMS.map((team, n) => `${team} ${(mean[n] * 100).toFixed(2)}%`).join(', ');

export async function benchTeams(): Promise<string[]> {
  const means = [];
  for (const way of Object.values(WAYS)) means.push(await meanOf((seed) => play(estate(seed), way)));
  const [ours, watches] = means;
  const least = await meanOf((seed) => floor(estate(seed)));

  const broken = await meanOf((seed) => {
    const one = estate(seed);
    const [key] = viewsIn(one.views, 'sales')[0].reads;
    one.clock.start(
      (function* () {
        yield MONDAY + HOUR;
        one.tenant.views.get(key).broken = true;
      })(),
    );
    return play(one, undefined, ({ reads }) => !reads.includes(key));
  });
  const tooTight = await meanOf(async (seed) => {
    const one = estate(seed, { ...LAGS, sales: '5m' });
    const figures = await play(one);
    const own = one.worker.runs.filter(({ plan, end }) => plan.lagMs === 5 * MINUTE && end);
    const open = own.reduce((total, { startedAt, end }) => total + end.at - startedAt, 0);
    return { ...figures, openShare: open / PLAYED_MS };
  });
  return [
    ...Object.keys(WAYS).map(
      (way, n) =>
        `${way}: ${costText(means[n])} (${percent(means[n].spark / watches.spark)}), jobs running for ${Math.round(means[n].running)} minutes; in time: ${inTimeText(means[n])}; ${means[n].alerts.toFixed(1)} late alerts`,
    ),
    `the floor: ${costText(least)} (${percent(least.spark / watches.spark)}); lags on the views take ${(ours.spark / least.spark).toFixed(2)} times that`,
    `with a broken silver view: ${costText(broken)}, ${Math.round(broken.failed)} failed jobs and ${broken.alerts.toFixed(1)} late alerts; what does not read it is in time: ${inTimeText(broken)}`,
    `with a lag of 5 minutes for sales: ${costText(tooTight)}, ${tooTight.alerts.toFixed(1)} late alerts, and its runs are open for ${percent(tooTight.openShare)} of the time; in time: ${inTimeText(tooTight)}`,
  ];
}
