import { wellFormed } from '../text/text.js';

/** A workflow's page in the Temporal UI. Without a run id, that of its latest run. */
export function workflowPath(namespace: string, { workflowId, runId }: { workflowId: string; runId?: string }): string {
  return `/namespaces/${namespace}/workflows/${[wellFormed(workflowId), ...(runId ? [runId] : [])].map(encodeURIComponent).join('/')}`;
}
