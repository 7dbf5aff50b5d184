import { counted, plain } from '../../engine/text/text.js';
import { manualWorkflowId, WorkflowType } from '../../engine/wire-names.js';
import type { RunnableChain } from '../../planning/runnable-chains.js';

export interface LogLine {
  level: 'info' | 'debug';
  text: string;
}

const MAX_AT_INFO = 20;

/** Links to the Temporal UI's start form: one for each chain and target, then one for any chain. */
export function startLinks(formUrl: string, taskQueue: string, chains: readonly RunnableChain[]): LogLine[] {
  const link = (workflowId?: string): string =>
    `${formUrl}?${new URLSearchParams({ ...(workflowId && { workflowId }), taskQueue, workflowType: WorkflowType.chain })}`;
  const ids = chains.map(({ chain, target }) => manualWorkflowId(chain, target));
  const lines = chains.map(({ chain, target }, index): LogLine => {
    const id = manualWorkflowId(chain, target);
    const input = plain(JSON.stringify(target === undefined ? chain : { chain, target }));
    // `sales-prod` has the id of `sales` on `prod`, and a reset of one's run would terminate the other's.
    const isShared = ids.indexOf(id) !== ids.lastIndexOf(id);
    return {
      level: index < MAX_AT_INFO ? 'info' : 'debug',
      text: isShared
        ? `Start with the input ${input} and a workflow id of its own: ${link()}`
        : `Start with the input ${input}: ${link(id)}`,
    };
  });
  const hidden = lines.length - MAX_AT_INFO;
  if (hidden > 0) lines.push({ level: 'info', text: `MLVCHAIN_LOG_LEVEL=debug logs ${counted(hidden, 'more link')}` });
  const id = manualWorkflowId('CHAIN');
  return [...lines, { level: 'info', text: `Start any chain, with its own input and an id such as ${id}: ${link()}` }];
}
