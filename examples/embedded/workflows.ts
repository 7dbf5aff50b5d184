import { executeChild, proxyActivities } from '@temporalio/workflow';
import { reportOf } from 'mlvchain/report';
import { fabricRefreshChain } from 'mlvchain/workflows';
import type * as activities from './activities.js';

export * from 'mlvchain/workflows';

const { announce } = proxyActivities<typeof activities>({ startToCloseTimeout: '1m' });

export async function closeTheDay(): Promise<boolean> {
  try {
    const { steps } = await executeChild(fabricRefreshChain, { args: ['sales'], parentClosePolicy: 'REQUEST_CANCEL' });
    await announce(`Sales are fresh as of ${steps.gold?.endedAt}.`);
    return true;
  } catch (error) {
    const report = reportOf(error);
    if (!report) throw error;
    for (const [name, step] of Object.entries(report.steps)) {
      if (step.error) await announce(`Sales are stale: ${name} failed with ${step.error.code}.`);
    }
    return false;
  }
}
