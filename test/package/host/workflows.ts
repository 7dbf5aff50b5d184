import { defineSignal, executeChild, setHandler, startChild } from '@temporalio/workflow';
import { type RunInput, type RunReport, reportOf } from 'mlvchain';
import { fabricChainMessages, fabricRefreshChain, fabricRefreshLakehouse } from 'mlvchain/workflows';

export * from 'mlvchain/workflows';

export async function parent(input: RunInput, taskQueue: string): Promise<{ threw: boolean; report?: RunReport }> {
  try {
    return { threw: false, report: await executeChild(fabricRefreshChain, { args: [input], taskQueue }) };
  } catch (error) {
    return { threw: true, report: reportOf(error) };
  }
}

/** Pauses its child at once, and hands on each order that it is given. */
export async function steeringParent(input: RunInput, workflowId: string): Promise<RunReport> {
  const child = await startChild(fabricRefreshChain, { args: [input], workflowId });
  await child.signal(fabricChainMessages.pause);
  setHandler(defineSignal<['retryStep' | 'skipStep' | 'cancelStep', string]>('order'), (control, step) =>
    child.signal(fabricChainMessages[control], step),
  );
  setHandler(defineSignal('go'), () => child.signal(fabricChainMessages.resume));
  return child.result();
}

/** Only compiled: each line would pass if a type had decayed to `any`. */
export async function mistakes(): Promise<void> {
  // @ts-expect-error a chain has a name
  await executeChild(fabricRefreshChain, { args: [{ lineage: 'fabric' }] });
  // @ts-expect-error a step has no such key
  await executeChild(fabricRefreshLakehouse, { args: [{ lakehouse: 'a', view: 'b' }] });
  const child = await startChild(fabricRefreshChain, { args: ['sales'] });
  // @ts-expect-error it needs the step's name
  await child.signal(fabricChainMessages.retryStep);
  // @ts-expect-error there is no such status
  if ((await child.result()).status === 'done') return;
  // @ts-expect-error attempts is a number
  reportOf(undefined)?.steps.a?.attempts.toUpperCase();
}
