// A file holds every history of one scenario. The SDK's own historyToJSON throws when npm installs protobufjs twice.
import { readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import proto from '@temporalio/proto';

const { History } = proto.temporal.api.history.v1;

export function writeHistories(file, histories) {
  const stored = histories.map(({ workflowId, history }) => {
    // These would name the machine that recorded them.
    const scrubbed = JSON.stringify(
      History.toObject(History.create(history), { longs: String, bytes: String }),
      (key, value) => (key === 'identity' || key === 'stackTrace' ? undefined : value),
    );
    return { workflowId, history: JSON.parse(scrubbed) };
  });
  writeFileSync(file, gzipSync(JSON.stringify(stored)));
}

/** `edit` may change the stored text first. */
export function readHistories(file, edit = (text) => text) {
  const stored = JSON.parse(edit(gunzipSync(readFileSync(file)).toString()));
  return stored.map(({ workflowId, history }) => ({ workflowId, history: History.fromObject(history) }));
}
