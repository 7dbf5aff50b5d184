import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { MAX_VIEWS } from '../chain/derived/export-schema.js';
import { tenantFor } from '../cli/fabric/emulated-tenant.js';
import { ChainClient } from '../client/index.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import { chainToSend, loadChainFile } from '../planning/chain-file.js';
import { runCli } from '../test/support/cli.js';
import { exportFacts } from '../views/export/export-facts.js';
import { readProject } from '../views/project.js';
import { histories } from './measured.js';
import { withRig } from './rig.js';
import { sized } from './size.js';

const VIEWS = sized(1000, 10);
const PER_NOTEBOOK = 10;
const PER_LAKEHOUSE = 50;

/** Times whole commands, start-up included, on 1,000 views in 100 notebooks and on files that must be refused. */
export async function benchViews(): Promise<string[]> {
  const cwd = await mkdtemp(join(tmpdir(), 'mlvchain-bench-'));
  const lines: string[] = [];
  const time = async (label: string, args: string[], exitCode = 0): Promise<string> => {
    const start = performance.now();
    const { code, stdout, stderr } = await runCli(args, { cwd });
    if (code !== exitCode) throw new Error(`${label} ended with ${code}: ${stderr}`);
    lines.push(`${label}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
    return stdout;
  };
  try {
    for (let first = 0; first < VIEWS; first += PER_NOTEBOOK)
      await writeFile(join(cwd, `n${first}.py`), notebook(first));
    const { views } = JSON.parse(await time(`lineage, ${VIEWS} views`, ['lineage', '.', '--json', '--strict']));
    if (views.length !== VIEWS) throw new Error(`Only ${views.length} views were found.`);
    await writeFile(
      join(cwd, 'chain.yaml'),
      await time(`lineage --chain, ${VIEWS} views`, ['lineage', '.', '--chain']),
    );
    await time(`lineage --check, ${VIEWS} views`, ['lineage', '.', '--check', 'chain.yaml', '--strict']);
    await time(`lint, ${VIEWS} views`, ['lint', '.']);
    await writeFile(join(cwd, 'large.sql'), ' '.repeat(64 * 1024 * 1024));
    await time('refusing a file of 64 MiB', ['lineage', 'large.sql'], 2);
    await writeFile(join(cwd, 'deep.sql'), `CREATE MATERIALIZED LAKE VIEW v AS SELECT ${'('.repeat(100_000)}`);
    await time('refusing 100,000 nested brackets', ['lineage', 'deep.sql'], 2);
    return lines;
  } finally {
    await rm(cwd, { recursive: true });
  }
}

/** Times what a worker does with a derived chain for each run, in this process. */
export async function benchDerived(): Promise<string[]> {
  const lines: string[] = [];
  async function time<Result>(label: string, work: () => Promise<Result>): Promise<Result> {
    const delay = monitorEventLoopDelay({ resolution: 5 });
    delay.enable();
    await setTimeout(10);
    const [start, used] = [performance.now(), process.cpuUsage()];
    const result = await work();
    const { user, system } = process.cpuUsage(used);
    const seconds = ((performance.now() - start) / 1000).toFixed(2);
    await setTimeout(10);
    delay.disable();
    const peak = Math.round(process.resourceUsage().maxRSS / 1024);
    lines.push(
      `${label}: ${seconds} s (${((user + system) / 1e6).toFixed(2)} s of CPU), longest stall ${Math.round(delay.max / 1e6)} ms, peak memory ${peak} MiB`,
    );
    return result;
  }
  const kib = (value: unknown): string => `${Math.round(JSON.stringify(value).length / 1024)} KiB`;
  for (const count of [VIEWS, VIEWS * 5, VIEWS * 10]) {
    const path = await mkdtemp(join(tmpdir(), 'mlvchain-bench-'));
    const file = join(path, 'chain.yaml');
    try {
      for (let first = 0; first < count; first += PER_NOTEBOOK)
        await writeFile(join(path, `n${first}.py`), notebook(first));
      await writeFile(file, 'name: bench\nworkspace: Retail Commercial prod\nlineage: .');
      if (count <= MAX_VIEWS) {
        const { chain, document } = await time(`${count} views, first`, () => chainToSend(file, {}));
        await time(`${count} views, unchanged`, () => loadChainFile(file));
        lines.push(`${count} views: ${kib(document)} sent, ${kib(chain)} parsed`);
        continue;
      }
      const refusal = await time(`${count} views, refused`, () => loadChainFile(file).catch((error: unknown) => error));
      if (!(refusal instanceof InvalidChainError)) throw new Error(`${count} views were not refused.`);
      await time(`${count} views, read without the limit`, async () => {
        const project = await readProject([path], { workspaces: [{ path, value: 'w' }] });
        return exportFacts(project, [{ path, workspace: 'w', exclude: [] }]);
      });
    } finally {
      await rm(path, { recursive: true });
    }
  }
  return lines;
}

/** Runs of a derived chain on a real server and worker. The largest is there for its payloads, and has no budget. */
export async function benchDerivedRun(): Promise<string[]> {
  const lines: string[] = [];
  for (const count of sized([VIEWS, MAX_VIEWS], [VIEWS])) {
    const isLargest = count === MAX_VIEWS;
    const path = await mkdtemp(join(tmpdir(), 'mlvchain-bench-'));
    const file = join(path, 'chain.yaml');
    await mkdir(join(path, 'fabric'));
    for (let first = 0; first < count; first += PER_NOTEBOOK)
      await writeFile(join(path, 'fabric', `n${first}.py`), notebook(first, isLargest ? 500 : PER_LAKEHOUSE));
    await writeFile(file, 'name: bench\nworkspace: Bench\nlineage: fabric\ndefaults: { poll: { min: 250ms } }');
    const emulator = { workspaces: tenantFor([(await loadChainFile(file)).chain]), jobMs: 200, retryAfterSeconds: 0 };
    await withRig(
      { steps: 0, emulator, env: { MLVCHAIN_CHAINS: path, ...(!isLargest && { FABRIC_REQUESTS_PER_MINUTE: '' }) } },
      async ({ fabric, client }) => {
        for (const label of ['first run', 'nothing behind']) {
          // Until the run before has left the minute of the worker's OneLake budget.
          if (fabric.jobs.length > 0 && !isLargest) await setTimeout(sized(60_000, 0));
          const [began, calls, jobs] = [Date.now(), fabric.calls.length, fabric.jobs.length];
          await (await new ChainClient(client).start('bench')).run.result();
          const seconds = ((Date.now() - began) / 1000).toFixed(1);
          lines.push(
            `${count} views, ${label}: ${seconds} s, ${fabric.jobs.length - jobs} jobs, ${fabric.calls.length - calls} calls`,
          );
        }
        lines.push(`${count} views: ${await histories(client)}`);
      },
    ).finally(() => rm(path, { recursive: true }));
  }
  return lines;
}

function notebook(first: number, perLakehouse = PER_LAKEHOUSE): string {
  const lakehouse = (index: number): string => `lh_${Math.floor(index / perLakehouse)}`;
  const earlier = (index: number): string => (index < 0 ? 'raw.events' : `${lakehouse(index)}.dbo.v${index}`);
  const marker = (label: string): string => `# ${label} ${'*'.repeat(20)}`;
  const cells = Array.from({ length: PER_NOTEBOOK }, (_, offset) => first + offset).map((index) => {
    const sql = `%%sql
CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.v${index}
(CONSTRAINT positive CHECK (amount > 0) ON MISMATCH DROP)
(REFRESH_HINT pk UNIQUE (id, day))
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
WITH recent AS (SELECT id, day, amount FROM ${earlier(index - 1)} WHERE day >= DATE '2026-01-01')
SELECT r.id, r.day, SUM(CASE WHEN o.amount IS NULL THEN r.amount ELSE r.amount * 1.2 END) AS amount, COUNT(*) AS n
FROM recent r
LEFT JOIN ${earlier(index - perLakehouse)} o ON o.id = r.id AND o.day = r.day
GROUP BY r.id, r.day`;
    return `${marker('CELL')}\n${sql.replace(/^/gm, '# MAGIC ')}`;
  });
  const metadata = { dependencies: { lakehouse: { default_lakehouse_name: lakehouse(first) } } };
  return ['# Fabric notebook source', marker('METADATA'), `# META ${JSON.stringify(metadata)}`, ...cells].join('\n\n');
}
