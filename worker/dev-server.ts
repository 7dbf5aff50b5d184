import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { SettingsError } from './settings.js';

export interface DevServerOptions {
  binary: string;
  port: number;
  /** Without it, there is no UI. */
  uiPort?: number;
  /** Without it, state is kept in memory. */
  database?: string;
  logFile: string;
  /** Dynamic configuration of the server, each entry `key=value`. */
  config?: string[];
}

export interface DevServer {
  pid: number;
  address: string;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const START_TIMEOUT_MS = 60_000;

/** Starts Temporal's development server on loopback, and resolves once it takes calls. */
export async function startDevServer({
  binary,
  port,
  uiPort,
  database,
  logFile,
  config = [],
}: DevServerOptions): Promise<DevServer> {
  const args = [
    ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error'],
    ...(uiPort === undefined ? ['--headless'] : ['--ui-ip', '127.0.0.1', '--ui-port', String(uiPort)]),
    ...(database === undefined ? [] : ['--db-filename', database]),
    // By default every timer takes a second or more.
    ...['history.timerProcessorMaxTimeShift="10ms"', ...config].flatMap((entry) => ['--dynamic-config-value', entry]),
  ];
  const log = openSync(logFile, 'w');
  // In a process group of its own, so that Ctrl-C stops the worker first and the server after it.
  const child = spawn(binary, args, { detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  let running = true;
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);
  const ended = Promise.allSettled([once(child, 'exit')]).then(() => {
    running = false;
    process.off('exit', kill);
  });

  const address = `127.0.0.1:${port}`;
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await answers(address)); await sleep(100)) {
    if (running && Date.now() < deadline) continue;
    kill();
    throw new SettingsError(`The embedded Temporal server did not start. ${logFile} says why.`);
  }
  return {
    pid: child.pid ?? 0,
    address,
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      const impatience = setTimeout(kill, 5000);
      return ended.finally(() => clearTimeout(impatience));
    },
  };
}

export async function answers(address: string): Promise<boolean> {
  const connection = Connection.lazy({ address, interceptors: [] });
  try {
    await connection.withDeadline(Date.now() + 2000, () =>
      connection.workflowService.describeNamespace({ namespace: 'default' }),
    );
    return true;
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}
