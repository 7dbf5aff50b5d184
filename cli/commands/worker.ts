import { Command } from 'commander';
import { withLocalFlag } from '../flags/chain-flags.js';
import { untilInterrupted } from '../interruption.js';

export function workerCommand(): Command {
  return withLocalFlag(new Command('worker'))
    .description('Run a worker until it is stopped. Its settings come from the environment')
    .action(work);
}

async function work(flags: { local?: boolean }): Promise<void> {
  // First, since the first process of a container ignores a signal that it has no handler for.
  const interrupted = untilInterrupted();
  const { runnableChains } = await import('../../planning/runnable-chains.js');
  const { startLinks } = await import('../render/start-links.js');
  const { chainFilesIn } = await import('../../chain/chain-folder.js');
  const { createLogger, installRuntime } = await import('../../worker/logging.js');
  const { nexusService } = await import('../../worker/nexus-service.js');
  const { startWorkerWithPage } = await import('../../worker/with-page.js');
  const { uiLink } = await import('../temporal/connect.js');
  const { withTemporal } = await import('../temporal/with-temporal.js');
  await withTemporal({ ...flags, usualPorts: true }, async (temporal) => {
    const { settings, server, client } = temporal;
    const { MLVCHAIN_TASK_QUEUE: taskQueue, MLVCHAIN_CHAINS: folder } = settings;
    const files = folder === undefined ? undefined : await chainFilesIn(folder);
    const chains = await runnableChains(files ?? [], settings.MLVCHAIN_TARGET);
    await temporal.within(() => client.workflowService.describeNamespace({ namespace: server.namespace }));
    const logger = createLogger(settings.MLVCHAIN_LOG_LEVEL ?? 'info');
    const { MLVCHAIN_METRICS_HOST: host, MLVCHAIN_METRICS_PORT: port } = settings;
    installRuntime(logger, port === undefined ? undefined : { host, port });
    const services = settings.MLVCHAIN_NEXUS ? [nexusService()] : [];
    const uiUrl = temporal.uiUrl ?? 'http://localhost:8233';
    const worker = await startWorkerWithPage({ ...temporal, uiUrl }, services);
    try {
      temporal.embedded?.announceWorker(taskQueue);
      const { address } = server.connectionOptions;
      logger.info({ address, namespace: server.namespace, taskQueue, chainFiles: files?.length }, 'Worker started');
      if (worker.pageUrl) logger.info(`Status page: ${worker.pageUrl}`);
      const form = uiLink({ ...temporal, uiUrl }, 'start-workflow');
      for (const { level, text } of startLinks(`${form}`, taskQueue, chains)) logger[level](text);

      await Promise.race([interrupted, worker.ended]);
      logger.info('Stopping. Open runs go on with the next worker');
    } finally {
      await worker.stop();
    }
  });
}
