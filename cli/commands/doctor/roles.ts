import type { ResolvedStep } from '../../../engine/job/resolved-step.js';
import type { FabricClient } from '../../../fabric/index.js';
import type { Named } from '../../../fabric/items.js';
import { FabricCallError, retryThrottled } from '../../fabric/access.js';
import { type Check, ok, warning } from './check.js';

const FIX = 'Give it the Contributor role, under Manage access in the workspace.';

/** The result checks each workspace once. A lacking role is only a warning, since an item can be shared on its own. */
export function roleChecker(fabric: FabricClient, visible: Named[]): (steps: ResolvedStep[]) => Promise<Check[]> {
  const checked = new Set<string>();
  let writable: Promise<Named[] | undefined> | undefined;
  return async (steps) => {
    writable ??= writableWorkspaces(fabric);
    const allowed = await writable;
    // A step that waits for a table starts no job.
    const withJobs = steps.filter(({ table }) => !table);
    const ids = [...new Set(withJobs.map(({ item }) => item.workspaceId))].filter((id) => !checked.has(id));
    if (!allowed) return [];
    return ids.map((id) => {
      checked.add(id);
      const name = visible.find((workspace) => workspace.id === id)?.displayName;
      const place = `workspace ${name === undefined ? id : `"${name}"`}`;
      if (allowed.some((workspace) => workspace.id === id)) return ok('role', `Contributor or higher in ${place}`);
      const role = name === undefined ? 'has no role' : 'is only a Viewer';
      return warning('role', `This identity ${role} in ${place}, so Fabric is likely to refuse its jobs. ${FIX}`);
    });
  };
}

/** Undefined if Fabric does not tell. */
function writableWorkspaces(fabric: FabricClient): Promise<Named[] | undefined> {
  const list = (): Promise<Named[]> => fabric.workspaces.listByRole(['Admin', 'Member', 'Contributor']);
  return retryThrottled(list).catch((error: unknown) => {
    if (!(error instanceof FabricCallError)) throw error;
    return undefined;
  });
}
