import { timingFor } from '../../engine/call/call-result.js';
import { afterGateCall, beforeGateCall } from '../../engine/step/gate-phase.js';
import { currentPhase } from '../../engine/step/phases.js';
import { newStep, succeededStep } from '../../engine/step/step-state.js';
import { afterSyncCall, beforeSyncCall } from '../../engine/step/sync-phase.js';
import { POLICY } from './virtual-job.js';

/**
 * Plays the phases after a completed job on a virtual clock that begins at 0. `fabric` answers `start`, `poll` and
 * `gate`, given the time. The state goes through JSON at every move, as it would through continue-as-new.
 */
export function playSyncAndGate(fabric, { policy = {}, waitedMs = 0, notBefore = 0 } = {}) {
  const step = {
    name: 'a',
    item: { kind: 'lakehouse', workspaceId: 'w', itemId: 'i', name: 'lh' },
    scope: {},
    policy: { ...POLICY, ...policy },
    syncSqlEndpoint: true,
    gates: fabric.gate && [{ quality: {} }],
  };
  const earlier = { refreshed: { job: { id: 'job', status: 'Completed' } }, notBefore };
  let state = newStep(step, { timing: timingFor(20_000), taskQueue: 'q' }, 0, -waitedMs, earlier);
  const calls = [];
  const reasons = [];
  for (let now = 0; calls.length < 10_000; ) {
    const phase = currentPhase(state);
    if (!phase) return { outcome: succeededStep(state), calls, reasons, endedAt: now };
    let next = phase === 'sync' ? beforeSyncCall(state, now) : beforeGateCall(state, now);
    if (!next) {
      const call = phase === 'gate' ? 'gate' : state.sync?.operation ? 'poll' : 'start';
      const result = fabric[call](now);
      calls.push({ call, at: now, result });
      next = (phase === 'sync' ? afterSyncCall : afterGateCall)(state, result, now, { now, jitter: 0.5 });
    }
    if (next.outcome) return { outcome: next.outcome, calls, reasons, endedAt: now };
    state = JSON.parse(JSON.stringify(next.state));
    if (next.wait) reasons.push(next.wait.reason);
    now += next.wait?.ms ?? 0;
  }
  throw new Error('The step never ended.');
}
