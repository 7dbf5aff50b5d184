export const VIEWS = ['dbo.x', 'dbo.y'];
/** What the views of each lakehouse really read, besides `raw`. Every step says so, in `sources` or by its order. */
export const READS = {
  d: ['a.dbo.x'],
  e: ['a.dbo.y', 'b.dbo.x'],
  f: ['c.dbo.x', 'endless-0.dbo.x'],
  g: ['d.dbo.x'],
  'endless-1': ['h.dbo.y'],
  'endless-2': ['h.dbo.x'],
  lower: ['upper.dbo.v'],
  beside: ['upper.dbo.v'],
};
export const SHARED = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
// Their jobs never end by themselves, so one that is not cancelled shows as an orphan.
const ENDLESS = [0, 1, 2, 3, 4].map((lane) => `endless-${lane}`);
export const LAKEHOUSES = [
  ...[...SHARED, ...ENDLESS].map((name) => ({
    name,
    definitions: ['part'],
    tables: VIEWS.map((view) => ({ name: view, view: true })),
    views: VIEWS.map((view) => ({ name: view, columns: ['id'] })),
  })),
  { name: 'raw', tables: ['dbo.orders'] },
  ...['upper', 'lower', 'beside'].map((name) => ({ name, tables: [{ name: 'dbo.v', view: true }] })),
];
export const MAX_SPARK_JOBS = 4;
export const FRESH_FOR_MS = 30_000;

const defaults = { poll: { min: '200ms', max: '1s' }, retry: { backoff: '200ms' } };

export const WATCHED = {
  name: 'watched',
  workspace: 'Sales',
  targetLag: '1m',
  defaults,
  steps: {
    upper: { lakehouse: 'upper', dependsOn: [], sources: 'raw.dbo.orders' },
    lower: { lakehouse: 'lower', dependsOn: ['upper'], sources: 'upper.dbo.v' },
  },
};

/** Its watch shares the view of `upper` with the other's. `lineage` is a folder with `WATCHED_VIEWS` in it. */
export const watchedExport = (lineage) => ({
  name: 'derived',
  workspace: 'Sales',
  defaults,
  lineage,
  views: { 'beside.dbo.v': { targetLag: '1m' } },
});
export const WATCHED_VIEWS = `
CREATE MATERIALIZED LAKE VIEW upper.dbo.v AS SELECT * FROM raw.dbo.orders;
CREATE MATERIALIZED LAKE VIEW beside.dbo.v AS SELECT * FROM upper.dbo.v;`;

/** It never runs. The worker has it, so its gates are judged after the jobs of every other chain. */
export const GATED = {
  name: 'gated',
  workspace: 'Sales',
  steps: {
    a: { lakehouse: 'a', dependsOn: [], quality: { maxDroppedRows: 0 } },
    b: { lakehouse: 'b', dependsOn: [], quality: { unique: { 'dbo.x': ['id'] } } },
    d: { lakehouse: 'd', dependsOn: [], views: ['dbo.x'], quality: { maxDroppedRows: 0 } },
  },
};
const BREACHES = {
  a: VIEWS.map((name) => ({ name, dropped: 1 })),
  b: [{ name: 'dbo.x', repeatKey: true }],
  d: [{ name: 'dbo.x', dropped: 1 }],
};

// All chains rest on the queue and the records, so those come twice.
const TYPES = ['queue', 'record', 'run', 'step', 'job', 'queue', 'record', 'turn', 'watch', 'backfill', 'lakehouse'];
/** They are dealt in turn, so that a full run meets each. */
export const DOOMS = [...TYPES.flatMap((type) => [`reset ${type}`, `terminate ${type}`]), 'cancel', 'timeout'];

const ALWAYS = Number.POSITIVE_INFINITY;
const JOB_CALLS = ['listJobs', 'startJob', 'getJob', 'cancelJob'];

function addStep(steps, lakehouse, scope, random) {
  const dependsOn = Object.keys(steps).filter(() => random.chance(0.25));
  const reuse = random.pick([{}, {}, { freshFor: `${FRESH_FOR_MS}ms` }, { sources: ['raw.dbo.orders'] }]);
  for (const source of READS[lakehouse] ?? []) {
    const [above, ...view] = source.split('.');
    if (SHARED.includes(above) && random.chance(0.5))
      dependsOn.push(addStep(steps, above, random.pick([{}, { views: [view.join('.')] }]), random));
    else reuse.sources = [...(reuse.sources ?? []), source];
  }
  // An endless step reads `h`, and must never be held back.
  const gate = lakehouse !== 'h' && random.chance(0.1) && { quality: { maxDroppedRows: 0 } };
  const name = `s${Object.keys(steps).length}`;
  steps[name] = { lakehouse, dependsOn, ...scope, ...reuse, ...gate };
  return name;
}

/** A few steps on the lakehouses that all chains share. A doomed chain also has a step that cannot end. */
export function randomChain(name, lane, random, nextDoom) {
  const steps = {};
  for (const count = random.int(2, 5); Object.keys(steps).length < count; ) {
    const scope = random.pick([{}, {}, { definition: 'part' }, ...VIEWS.map((view) => ({ views: [view] }))]);
    addStep(steps, random.pick(SHARED), scope, random);
  }
  const doom = random.chance(0.45) ? nextDoom() : undefined;
  const endless = ENDLESS[lane];
  const last = {
    lakehouse: endless,
    dependsOn: [],
    sources: READS[endless],
    ...(doom === 'timeout' && { timeout: '3s' }),
  };
  const chain = { name, workspace: 'Sales', concurrency: 10, priority: random.int(-1, 1), defaults, steps };
  if (doom?.endsWith('lakehouse')) chain.steps = { [endless]: last };
  else if (doom) steps.endless = last;
  const repair = doom ? undefined : random.pick([undefined, 'retry', 'rerun']);
  if (repair === 'retry') Object.assign(chain, { onFailure: 'hold', holdFor: '20s' });
  // A step that runs alone still reads the steps above it, and no gate of its own run stands between.
  const select = !doom && random.chance(0.25) ? Object.keys(steps).at(-1) : undefined;
  return { chain, select, doom, endless, repair, accepts: random.chance(0.6) };
}

export function addFaults(fabric, random) {
  for (const name of ENDLESS) fabric.item(name).always({ durationMs: ALWAYS });
  const failure = () =>
    random.chance(0.08)
      ? { errorCode: 'MLV_SPARK_JOB_CAPACITY_THROTTLING' }
      : random.chance(0.08)
        ? { errorCode: 'MLV_SELECTED_NOT_FOUND' }
        : undefined;
  for (const name of SHARED) {
    const plans = Array.from({ length: 500 }, () => ({
      queueMs: random.int(0, 300),
      durationMs: random.int(100, 2000),
      fail: failure(),
      views: [
        ...(BREACHES[name] ?? []).filter(() => random.chance(0.15)),
        // What such a job has written to the other view stays.
        ...(random.chance(0.04) ? [{ name: 'dbo.y', fail: { errorCode: 'MLV_COLUMN_DQ_CHECK_FAILED' } }] : []),
      ],
    }));
    fabric.item(name).script(...plans);
  }

  const sometimes = (share, fault) => fabric.fault({ times: ALWAYS, chance: () => random.chance(share), ...fault });
  const blocked = { errorCode: 'RequestBlocked', message: 'Slow down.' };
  sometimes(0.08, { on: 'startJob', after: true, drop: true });
  sometimes(0.04, { on: 'startJob', after: true, reply: { status: 502, body: '<html>Bad Gateway</html>' } });
  sometimes(0.02, { on: JOB_CALLS, reply: { status: 429, headers: { 'Retry-After': 1 }, body: blocked } });
  sometimes(0.01, { on: JOB_CALLS, reply: { status: 430, body: blocked } });
  sometimes(0.03, { on: JOB_CALLS, drop: true });
  sometimes(0.03, { on: JOB_CALLS, reply: { status: 500 } });
  sometimes(0.01, { on: JOB_CALLS, hang: 'body' });
  sometimes(0.02, { on: ['getJob', 'cancelJob'], reply: { status: 404 } });
  sometimes(0.03, { on: ['headFile', 'readFile', 'listPaths'], reply: { status: 503 } });
  sometimes(0.02, { on: 'startJob', run: () => fabric.item('raw').table('dbo.orders').commit() });
  sometimes(0.1, { on: 'startJob', item: 'upper', run: () => fabric.item('raw').table('dbo.orders').commit() });
  // Scheduled runs only: a stranger's manual run just after a lost start is a stated limit of the promises.
  sometimes(0.05, {
    on: ['listJobs', 'startJob'],
    run: ({ itemId }) => fabric.item(itemId).startJob({ durationMs: random.int(200, 1500) }),
  });
}
