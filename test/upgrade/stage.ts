import { expect, vi } from 'vitest';
import { serverIn } from '../support/own-server.js';
import { scratch } from '../support/scratch.js';
import { envOf, terminal } from '../support/terminal.js';
import { chainOf, ourJobs } from '../support/world.js';

// On a leap day, so that it never fires by itself.
export const NEVER = { cron: '0 2 29 2 *' };

// A watch takes two minutes to notice that a call went down with its worker.
export const PATIENCE_MS = 180_000;

export const chain = (name, steps, rest = {}) =>
  chainOf(steps, { name, ...rest, defaults: { poll: { min: '1s', max: '1s' } } });

/**
 * A worker of the release that serves these chains, and the command lines of the release and of today.
 * The server is the test's own, since the ids of schedules and runs belong to the whole namespace.
 */
export async function openStage(world, release, { chains, emulator, env: settings = {} }) {
  const { address } = await serverIn(scratch(), { database: undefined });
  const here = await world({ address, emulator });
  await here.worker.stop();
  const cwd = scratch(Object.fromEntries(chains.map((one) => [`${one.name}.json`, one])));
  const env = {
    ...envOf(here),
    TEMPORAL_ADDRESS: address,
    MLVCHAIN_CHAINS: '.',
    FABRIC_REQUESTS_PER_MINUTE: '9999',
    ...settings,
  };
  const [released, today] = [terminal(cwd, env, release.bin), terminal(cwd, env)];
  const oldWorker = released.start('worker');
  await oldWorker.says('Worker started');

  const jobsOn = (name) => ourJobs(here.fabric.item(name));
  const until = (condition) => here.fabric.waitFor(condition, PATIENCE_MS);
  const stopRelease = (signal) => {
    oldWorker.child.kill(signal);
    return oldWorker.ended;
  };
  return {
    ...here,
    stopRelease,
    address,
    released,
    today,
    until,
    jobsOn,
    jobOn: (name, nth = 1) => until(() => jobsOn(name)[nth - 1]),
    /** Stops the release's worker, and resolves with today's. */
    async upgrade(signal, withNoWorker = () => {}) {
      await stopRelease(signal);
      withNoWorker();
      const newWorker = today.start('worker');
      await newWorker.says('Worker started');
      return newWorker;
    },
  };
}

export async function succeeds(cli, line) {
  const result = await cli.run(line);
  expect(result, result.stderr).toMatchObject({ code: 0 });
}

/** For a check that starts a command, which takes a core for a second. */
export const patiently = (check) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 2000 });

/** Repeats the command until its JSON matches. */
export const shows = (cli, line, expected) =>
  patiently(async () => expect(await cli.json(line)).toMatchObject(expected));
