// Packs the build, installs it into an empty project outside the checkout, and starts one Temporal server.
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDevServer } from '../../worker/embedded/dev-server.js';
import { findTemporalBinary } from '../../worker/embedded/temporal-binary.js';
import { npmInstall, repository, run } from './programs.js';

export default async function setup({ provide }) {
  const scratch = await mkdtemp(join(tmpdir(), 'mlvchain-package-'));
  const clear = () => rm(scratch, { recursive: true, force: true });
  try {
    await run(repository, ['npm', 'pack', '--ignore-scripts', '--pack-destination', scratch]);
    const tarball = join(scratch, ...(await readdir(scratch)));
    const project = join(scratch, 'packed');
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{ "private": true }');
    await run(project, npmInstall(tarball));

    const binary = await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, console.error);
    const server = await startDevServer({ binary, logFile: join(scratch, 'temporal.log') });
    provide('installed', { scratch, tarball, project, binary, address: server.address });
    return () => server.stop().then(clear);
  } catch (error) {
    await clear();
    throw error;
  }
}
