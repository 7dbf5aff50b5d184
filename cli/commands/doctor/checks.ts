import type { ResolvedStep } from '../../../engine/job/resolved-step.js';
import { counted } from '../../../engine/text/text.js';
import type { FabricClient } from '../../../fabric/index.js';
import { locksWithoutOwner } from '../../../runs/parents.js';
import { findTemporalBinary } from '../../../worker/embedded/temporal-binary.js';
import { readSettings } from '../../../worker/settings.js';
import { openFabric, retryThrottled } from '../../fabric/access.js';
import { extendedLineageWarning, resolveChain } from '../../fabric/resolve-chain.js';
import { printStderr } from '../../render/output.js';
import { withTemporal } from '../../temporal/with-temporal.js';
import type { ChainToCheck } from './chains.js';
import { type Check, checking, ok, warning } from './check.js';
import { checkDrift } from './drift.js';
import { countLiveWorkers } from './live-workers.js';
import { roleChecker } from './roles.js';
import { checkSources } from './source-checks.js';
import { sqlLoginChecker } from './sql-login.js';
import { inspectStep } from './step-checks.js';

export async function checkTemporal(local: boolean | undefined): Promise<Check[]> {
  // Starting the embedded server would let its open runs and schedules move.
  if (local)
    return [
      ok(
        'Temporal',
        `the embedded server is ${await findTemporalBinary(readSettings().TEMPORAL_CLI_PATH, printStderr)}`,
      ),
    ];
  return checking('Temporal', () =>
    withTemporal({}, async (temporal) => {
      const { server, chains, client, within } = temporal;
      await within(() => client.workflowService.describeNamespace({ namespace: server.namespace }));
      return [
        ok('Temporal', `${server.connectionOptions.address}, namespace ${server.namespace}`),
        ...(await checking('worker', async () => [
          ok('worker', `${await countLiveWorkers(temporal)} on the task queue ${chains.taskQueue}`),
        ])),
        ...(await within(() => locksWithoutOwner(client, chains.taskQueue))).map((id) =>
          warning(
            'lock',
            `${id} is open, but its run or step is not. It ends by itself once a worker has stopped its job. If it stays, cancel that workflow.`,
          ),
        ),
      ];
    }),
  );
}

/** What is shared by all the chains of one command. */
interface Checkers {
  fabric: FabricClient;
  checkRoles: ReturnType<typeof roleChecker>;
  checkSqlLogin: ReturnType<typeof sqlLoginChecker>;
}

export function checkFabric(chains: readonly ChainToCheck[]): Promise<Check[]> {
  const fabric = openFabric();
  return checking('token', async () => {
    const workspaces = await retryThrottled(() => fabric.workspaces.list());
    const checks = [ok('token', `Fabric takes it, and shows ${counted(workspaces.length, 'workspace')}`)];
    const checkers = { fabric, checkRoles: roleChecker(fabric, workspaces), checkSqlLogin: sqlLoginChecker(fabric) };
    for (const one of chains) {
      const found = await checking(one.chain.name, () => checkChain(checkers, one));
      checks.push(...found.map((check) => ({ ...check, file: one.file })));
    }
    return checks;
  });
}

async function checkChain({ fabric, checkRoles, checkSqlLogin }: Checkers, toCheck: ChainToCheck): Promise<Check[]> {
  const { chain } = toCheck;
  const { steps, extendedLineage } = await resolveChain(fabric, chain, Object.keys(chain.steps));
  const checks: Check[] = [];
  for (const [name, step] of steps) {
    if (step.table) continue;
    checks.push(...(await checking(name, () => checkStep(fabric, step))));
    if (step.gates) checks.push(...(await checking(name, () => checkSqlLogin(step))));
  }
  return [
    ...checks,
    ...extendedLineage.map((name) => warning(name, extendedLineageWarning(name))),
    ...(await checkDrift(fabric, toCheck, steps)),
    ...(await checkSources(fabric, chain, steps)),
    ...(await checkRoles([...steps.values()].filter(({ table }) => !table))),
  ];
}

async function checkStep(fabric: FabricClient, step: ResolvedStep): Promise<Check[]> {
  const { found, warnings } = await inspectStep(fabric, step);
  return [ok(step.name, found), ...warnings.map((message) => warning(step.name, message))];
}
