import { DefaultLogger, type LogEntry, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { type Level, type Logger, pino } from 'pino';
import pretty from 'pino-pretty';
import { plain } from '../chain/text.js';
import type { Settings } from './settings.js';

/** Writes to standard error: readable on a terminal, JSON otherwise. */
export function createLogger(level: Level): Logger {
  const stream = process.stderr.isTTY
    ? pretty({
        destination: 2,
        sync: true,
        singleLine: true,
        ignore: 'pid,hostname,namespace,taskQueue,runId,workflowType',
      })
    : pino.destination({ dest: 2, sync: true });
  return pino({ level, serializers: { error: pino.stdSerializers.err } }, stream);
}

/** Only our own executable may call this, and only once: a process has one Temporal runtime. */
export function installRuntime(
  logger: Logger,
  settings: Pick<Settings, 'MLVCHAIN_METRICS_PORT' | 'MLVCHAIN_METRICS_HOST'>,
): void {
  const { MLVCHAIN_METRICS_PORT: port, MLVCHAIN_METRICS_HOST: host } = settings;
  const bindAddress = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  Runtime.install({
    logger: new DefaultLogger('DEBUG', (entry) => forward(logger, entry)),
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'WARN' }), forward: {} },
      metrics:
        port === undefined
          ? undefined
          : {
              prometheus: {
                bindAddress,
                histogramBucketOverrides: { mlvchain_step_duration_seconds: DURATION_BUCKETS },
              },
            },
    },
  });
}

const DURATION_BUCKETS = [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400];

function forward(logger: Logger, { level, message, meta = {} }: LogEntry): void {
  const { sdkComponent, taskToken, ...fields } = meta;
  const ours = sdkComponent === 'workflow' || sdkComponent === 'activity';
  // A failed run has a line of its own, without the stack trace that the SDK would add.
  const routine =
    level === 'DEBUG' || level === 'TRACE' || (!ours && (level === 'INFO' || message === 'Workflow failed'));
  logger[routine ? 'debug' : (level.toLowerCase() as Level)](fields, plain(message));
}
