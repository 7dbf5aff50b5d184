import { readdirSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { expect, inject } from 'vitest';
import * as workflows from '../../workflows/index.js';
import { test } from '../support/world.js';
import { readHistories } from './stored-history.js';

const folder = new URL('histories/', import.meta.url);
const recorded = readdirSync(folder).flatMap((file) =>
  readHistories(new URL(file, folder)).map((entry) => ({ file, ...entry })),
);

async function replayErrors(histories) {
  const errors = [];
  const options = { workflowBundle: { codePath: inject('bundlePath') }, debugMode: true };
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
    errors.push(error && `${histories[errors.length].file}, ${workflowId}: ${error.message.slice(0, 400)}`);
  }
  expect(errors).toHaveLength(histories.length);
  return errors.filter(Boolean);
}

test("every recorded history replays on today's code", async () => {
  expect(await replayErrors(recorded)).toEqual([]);
});

test('every workflow type has a recorded history', () => {
  const types = recorded.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );
  expect(new Set(types)).toEqual(
    new Set(Object.values(workflows).flatMap((value) => (typeof value === 'function' ? [value.name] : []))),
  );
});

test('a history that the code no longer matches fails to replay', async () => {
  const altered = readHistories(new URL('lakehouse.json.gz', folder), (text) =>
    text.replace('"mlvchainStartJob"', '"mlvchainCancelJob"'),
  );
  expect(await replayErrors(altered)).toEqual([expect.stringMatching(/nondeterminism/i)]);
});
