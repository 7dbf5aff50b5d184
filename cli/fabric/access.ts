import { setTimeout as sleep } from 'node:timers/promises';
import { adviceForCode, adviceForStatus } from '../../engine/call/advice.js';
import { isThrottling } from '../../engine/call/call-result.js';
import { findNamed, isId, type Named } from '../../engine/plan/names.js';
import { isUrl, parsePortalUrl } from '../../engine/plan/portal.js';
import { formatDuration } from '../../engine/text/duration.js';
import { FabricClient, type FabricClientOptions, FabricError, type ItemRef } from '../../fabric/index.js';
import { fabricOptions, readSettings, SettingsError } from '../../worker/settings.js';
import { CliError, ExitCode } from '../exit.js';
import { printStderr } from '../render/output.js';

const MAX_WAIT_MS = 5 * 60_000;
const MAX_THROTTLED_REPLIES = 10;

export function openFabric(more: FabricClientOptions = {}): FabricClient {
  try {
    return new FabricClient({ ...fabricOptions(readSettings()), ...more });
  } catch (error) {
    throw error instanceof SettingsError || error instanceof FabricError ? new CliError(error.message) : error;
  }
}

/** A Fabric call that failed, in words for the user. */
export class FabricCallError extends CliError {
  override readonly cause: FabricError;

  constructor(error: FabricError) {
    super([describe(error), adviceFor(error)].filter(Boolean).join('\n'), exitCodeFor(error));
    this.cause = error;
  }
}

/** Makes a call, waiting out throttling for a few minutes. Any other `FabricError` becomes a `FabricCallError`. */
export async function retryThrottled<T>(call: () => Promise<T>): Promise<T> {
  let waitedMs = 0;
  let throttledReplies = 0;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof FabricError)) throw error;
      const throttled = error.kind === 'throttled';
      if (!isThrottling(error)) throw new FabricCallError(error);
      const waitMs = Math.max(error.retryAfterMs ?? 1000 * 2 ** throttledReplies, throttled ? 250 : 0);
      if (throttled) throttledReplies += 1;
      waitedMs += waitMs;
      if (waitedMs > MAX_WAIT_MS || throttledReplies > MAX_THROTTLED_REPLIES) throw new FabricCallError(error);
      if (throttled) printStderr(`Fabric is throttling requests (${error.code}). Waiting ${formatDuration(waitMs)}.`);
      else if (waitMs >= 1000) printStderr(`Waiting ${formatDuration(waitMs)} to stay within the request limit.`);
      await sleep(waitMs);
    }
  }
}

/** `lakehouse` is a name, an id or a URL from the portal; so is `workspace`, which a lakehouse's URL makes needless. */
export async function findLakehouse(
  fabric: FabricClient,
  lakehouse: string,
  workspace?: string,
): Promise<ItemRef & { name: string }> {
  const link = isUrl(lakehouse) ? parsePortalUrl(lakehouse) : undefined;
  if (isUrl(lakehouse) && link?.kind !== 'lakehouse') {
    throw new CliError(
      'That URL is not a lakehouse. Open the lakehouse in the portal, and copy the address from there.',
    );
  }
  const place = workspace ?? link?.workspaceId;
  if (place === undefined) {
    throw new CliError(`Say which workspace "${lakehouse}" is in with --workspace, or give its URL from the portal.`);
  }
  const workspaceId = await findWorkspaceId(fabric, place);
  if (link && link.workspaceId !== workspaceId) {
    throw new CliError(`That URL is not in workspace "${place}". Leave out --workspace: the URL names its own.`);
  }
  const lakehouses = await retryThrottled(() => fabric.items.list(workspaceId, 'Lakehouse'));
  const { id, displayName } = pick(link?.itemId ?? lakehouse, lakehouses, 'lakehouse', `in workspace "${place}"`);
  return { workspaceId, itemId: id, name: displayName };
}

/** An id is taken as it is, since listing workspaces needs a permission of its own. */
async function findWorkspaceId(fabric: FabricClient, workspace: string): Promise<string> {
  if (isId(workspace)) return workspace.toLowerCase();
  const link = parsePortalUrl(workspace);
  if (link) return link.workspaceId;
  const workspaces = await retryThrottled(() => fabric.workspaces.list());
  return pick(workspace, workspaces, 'workspace', 'that this identity can see').id;
}

/** `findNamed`, with a miss as bad input. */
export function pick<T extends Named>(wanted: string, among: readonly T[], noun: string, place: string): T {
  const result = findNamed(wanted, among, noun, place);
  if ('problem' in result) throw new CliError(result.problem);
  return result.found;
}

function describe({ status, code, message, requestId }: FabricError): string {
  if (status === undefined) return message;
  return `Fabric answered ${status} ${code}: ${message}${requestId ? ` (request id ${requestId})` : ''}`;
}

// A run gives the same advice. Only what to do about throttling differs, since a command has no waitTimeout.
function adviceFor({ kind, code, status, retryAfterMs }: FabricError): string {
  if (kind === 'busy') return 'Try again when that refresh has ended.';
  if (!isThrottling({ kind })) return adviceForCode(code) ?? adviceForStatus(kind, status);
  const when = retryAfterMs ? `in ${formatDuration(retryAfterMs)}` : 'later';
  return [`Nothing was done. Try again ${when}.`, adviceForCode(code)].filter(Boolean).join(' ');
}

function exitCodeFor({ kind, code, status }: FabricError): ExitCode {
  if (kind === 'unauthenticated' || kind === 'busy') return ExitCode.failed;
  if (kind !== 'refused') return ExitCode.unreachable;
  // A paused capacity can answer 404 too.
  if (status === 403 || code === 'CapacityNotActive') return ExitCode.failed;
  return status === 404 || /^Invalid|^WorkspaceNotAllowed$/.test(code) ? ExitCode.badInput : ExitCode.failed;
}
