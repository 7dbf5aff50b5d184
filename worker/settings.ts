import { EnvHttpProxyAgent } from 'undici';
import { z } from 'zod';
import type { AlertOptions } from '../alerts/destinations.js';
import { readDuration } from '../chain/durations.js';
import { readBy } from '../chain/fields.js';
import { isId } from '../engine/plan/names.js';
import { ALERT_EVENTS } from '../engine/report/alert.js';
import { durationMs } from '../engine/text/duration.js';
import { DEFAULT_TASK_QUEUE } from '../engine/wire-names.js';
import type { FabricClientOptions } from '../fabric/index.js';
import { DEFAULT_REQUESTS_PER_MINUTE } from '../fabric/request-budget.js';
import { parseSparkLimits, SPARK_LIMITS_FORMAT } from '../planning/spark-limits.js';

/** Thrown for a setting that cannot be used. The message never holds the value, which may be a secret. */
export class SettingsError extends Error {
  override readonly name = 'SettingsError';
}

const url = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const count = (min: number, max: number): z.ZodType<number> => {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int(error).min(min, error).max(max, error);
};

const host = z.union([z.ipv4(), z.ipv6()], 'must be an IP address, such as 0.0.0.0').default('127.0.0.1');

const IDS = 'workspace ids, not names, with commas between';
const workspaceIds = z
  .string()
  .transform((list) => list.split(/[\s,;]+/).filter(Boolean))
  .refine((ids) => ids.length > 0 && ids.every(isId), `must be ${IDS}`);

const EVENTS = `must be all, or some of ${ALERT_EVENTS.join(', ')}, with commas between`;
const alertEvents = z
  .string()
  .transform((list) => (list === 'all' ? [...ALERT_EVENTS] : list.split(/[\s,;]+/).filter(Boolean)))
  .pipe(z.array(z.enum(ALERT_EVENTS, EVENTS)).min(1, EVENTS));

const token = z
  .string()
  .transform((text) => text.replace(/^Bearer\s+/i, ''))
  .refine((text) => /^[!-~]+$/.test(text), 'must be the token alone, on one line');

const schema = z.object({
  MLVCHAIN_TASK_QUEUE: z.string().default(DEFAULT_TASK_QUEUE),
  MLVCHAIN_CHAINS: z.string().optional(),
  MLVCHAIN_NAMED_CHAINS_ONLY: z.stringbool('must be true or false').default(false),
  MLVCHAIN_NEXUS: z.stringbool('must be true or false').default(true),
  MLVCHAIN_TARGET: z.string().optional(),
  MLVCHAIN_WORKSPACES: workspaceIds.optional(),
  MLVCHAIN_MAX_SPARK_JOBS: z.string().refine(parseSparkLimits, `must be ${SPARK_LIMITS_FORMAT}`).optional(),
  MLVCHAIN_WEBHOOK_URL: url.optional(),
  MLVCHAIN_WEBHOOK_EVENTS: alertEvents.optional(),
  MLVCHAIN_TEAMS_URL: url.optional(),
  MLVCHAIN_SLACK_URL: url.optional(),
  MLVCHAIN_UI_URL: url.optional(),
  MLVCHAIN_HEARTBEAT_URL: url.optional(),
  MLVCHAIN_STATUS_PORT: count(1, 65_535).optional(),
  MLVCHAIN_STATUS_HOST: host,
  MLVCHAIN_STATUS_URL: url.optional(),
  MLVCHAIN_METRICS_PORT: count(1, 65_535).optional(),
  MLVCHAIN_METRICS_HOST: host,
  MLVCHAIN_LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['debug', 'info', 'warn', 'error'], 'must be debug, info, warn or error'))
    .optional(),
  FABRIC_API_URL: url.optional(),
  POWERBI_API_URL: url.optional(),
  ONELAKE_URL: url.optional(),
  FABRIC_PRIVATE_LINK_WORKSPACES: z
    .union([z.string().toLowerCase().pipe(z.literal('all')), workspaceIds], `must be all, or ${IDS}`)
    .optional(),
  FABRIC_ALLOW_HTTP: z.stringbool('must be true or false').default(false),
  FABRIC_ACCESS_TOKEN: token.optional(),
  ONELAKE_ACCESS_TOKEN: token.optional(),
  // A start needs two calls close together: the job listing and the start itself.
  FABRIC_REQUESTS_PER_MINUTE: count(2, 1_000_000).default(DEFAULT_REQUESTS_PER_MINUTE),
  FABRIC_REQUEST_TIMEOUT: readBy(z.string(), (written) => {
    const duration = readDuration(written);
    return 'value' in duration
      ? duration
      : { problem: 'must be a duration with a unit, such as 20s or 1m (1M is ambiguous)' };
  })
    .transform(durationMs)
    .refine((ms) => ms >= 100 && ms <= 120_000, 'must be from 100ms to 2m')
    .optional(),
  TEMPORAL_CLI_PATH: z.string().optional(),
  HTTPS_PROXY: url.optional(),
  NO_PROXY: z.string().default(''),
});

const OWNERS_URL = /^MLVCHAIN_(WEBHOOK|TEAMS|SLACK)_URL_(\w+)$/;

export type Settings = z.output<typeof schema> & Pick<AlertOptions, 'owners'>;

export const SETTING_NAMES = Object.keys(schema.shape);

export function readSettings(env: NodeJS.ProcessEnv = process.env): Settings {
  const given = withoutEmpty(env);
  const result = schema.safeParse({ HTTPS_PROXY: given.https_proxy, NO_PROXY: given.no_proxy, ...given });
  const ofOwners = z
    .record(z.string(), url)
    .safeParse(Object.fromEntries(Object.entries(given).filter(([name]) => OWNERS_URL.test(name))));
  if (!result.success || !ofOwners.success) {
    const issues = [result, ofOwners].flatMap(({ error }) => error?.issues ?? []);
    throw new SettingsError(issues.map(({ path, message }) => `${String(path[0])} ${message}.`).join('\n'));
  }
  const owners: Settings['owners'] = {};
  for (const [name, address] of Object.entries(ofOwners.data)) {
    const [, destination = '', owner = ''] = OWNERS_URL.exec(name) ?? [];
    owners[owner] = { ...owners[owner], [`${destination.toLowerCase()}Url`]: address };
  }
  return { ...result.data, owners };
}

/** Compose and CI systems pass a variable that is not set as an empty text. */
export function withoutEmpty(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
}

export function alertOptions(settings: Settings): AlertOptions {
  return {
    webhookUrl: settings.MLVCHAIN_WEBHOOK_URL,
    webhookEvents: settings.MLVCHAIN_WEBHOOK_EVENTS,
    teamsUrl: settings.MLVCHAIN_TEAMS_URL,
    slackUrl: settings.MLVCHAIN_SLACK_URL,
    owners: settings.owners,
    uiUrl: settings.MLVCHAIN_UI_URL,
    statusUrl: settings.MLVCHAIN_STATUS_URL,
  };
}

export function fabricOptions(settings: Settings): FabricClientOptions {
  const { HTTPS_PROXY: proxy, NO_PROXY: direct } = settings;
  return {
    url: settings.FABRIC_API_URL,
    powerBiUrl: settings.POWERBI_API_URL,
    oneLakeUrl: settings.ONELAKE_URL,
    oneLakeToken: settings.ONELAKE_ACCESS_TOKEN,
    workspaces: settings.MLVCHAIN_WORKSPACES,
    privateLinkWorkspaces: settings.FABRIC_PRIVATE_LINK_WORKSPACES,
    allowHttp: settings.FABRIC_ALLOW_HTTP,
    credential: settings.FABRIC_ACCESS_TOKEN,
    requestsPerMinute: settings.FABRIC_REQUESTS_PER_MINUTE,
    requestTimeoutMs: settings.FABRIC_REQUEST_TIMEOUT,
    dispatcher: proxy ? new EnvHttpProxyAgent({ httpsProxy: proxy, httpProxy: '', noProxy: direct }) : undefined,
  };
}
