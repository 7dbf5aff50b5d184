// npm run chaos [-- SEED [STEPS [MINUTES]]]
import { randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeBundle } from '../support/bundle.js';
import { runChaos } from './chaos.js';

const seed = process.argv[2] === undefined ? randomInt(2 ** 30) : Number(process.argv[2]);
const steps = Number(process.argv[3] ?? 200);
const until = Date.now() + Number(process.argv[4] ?? Number.POSITIVE_INFINITY) * 60_000;
console.log(`Seed ${seed}`);
const folder = await mkdtemp(join(tmpdir(), 'mlvchain-bundle-'));
try {
  const codePath = await writeBundle(folder);
  const { exercised, breaches } = await runChaos({
    seed,
    steps,
    workerKills: Math.max(20, Math.ceil(steps / 40)),
    serverKills: Math.max(2, Math.ceil(steps / 400)),
    codePath,
    until,
    say: console.error,
  });
  console.log(exercised);
  for (const [kind, found] of Object.entries(breaches)) console.log(`${kind}: ${found.length}`, ...found.slice(0, 5));
  process.exitCode = Object.values(breaches).flat().length === 0 ? 0 : 1;
} finally {
  await rm(folder, { recursive: true });
}
