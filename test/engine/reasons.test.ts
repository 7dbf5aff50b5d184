import { expect, test } from 'vitest';
import { callFailureReason, retryAfterReason } from '../../engine/call/retrying.js';
import { upgradeJob, upgradeProgressKey } from '../../engine/replay/reasons.js';
import { progressKey } from '../../engine/step/progress.js';
import { failure } from '../support/virtual-job.js';

test.each([
  ['throttled: Fabric asked to wait 1 h 5 min', callFailureReason(failure('throttled', 429, 3_901_000))],
  ['throttled: Fabric asked to wait 250 ms', callFailureReason(failure('throttled', 429, 250))],
  ['throttled: backing off', callFailureReason(failure('throttled', 429, 0))],
  ['Fabric asked to wait 60 s', retryAfterReason(59_700)],
  ['Fabric cannot be asked (Code503); trying again', callFailureReason(failure('unavailable', 503))],
  ["the worker's calls to Fabric are being paced", callFailureReason(failure('paced'))],
  ["someone else's job is in the way", callFailureReason(failure('busy'))],
  ['attempt 2 of 5 failed (X (1)); backing off', { code: 'attemptFailed', attempt: [2, 5], errorCode: 'X (1)' }],
])("the first release's %j is the same reason today, and sends no second signal", (text, reason) => {
  expect(upgradeProgressKey(JSON.stringify(['waiting', text, 'job']))).toBe(progressKey(reason, 'job'));
  expect(progressKey(upgradeJob({ reason: text }).waitingFor, 'job')).toBe(progressKey(reason, 'job'));
});

test('a longer wait under the same code is reported anew', () => {
  const key = (ms) => progressKey(callFailureReason(failure('throttled', 429, ms)), undefined);
  expect(key(600_000)).toBe(key(601_000));
  expect(key(600_000)).not.toBe(key(1000));
});
