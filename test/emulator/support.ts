import { onTestFinished } from 'vitest';
import { type EmulatedItem, type EmulatorOptions, startEmulator } from '../../emulator/index.js';

export const forever = Number.POSITIVE_INFINITY;
export const unknownId = '99999999-9999-9999-9999-999999999999';

const workspaces = {
  Sales: {
    lakehouses: [{ name: 'gold', definitions: ['Gold Chain'], tables: ['dbo.daily'] }, 'silver'],
    notebooks: ['ingest'],
    pipelines: ['copy'],
    semanticModels: ['model'],
    environments: ['spark'],
  },
};

/** An emulator that closes with the test, and bare HTTP to it: these tests owe nothing to our own client. */
export async function emulate(options: EmulatorOptions = {}) {
  const fabric = await startEmulator({ workspaces, ...options });
  onTestFinished(() => fabric.close());

  async function call(method: string, path: string, body?: unknown, { token = fabric.token, ...init } = {}) {
    const response = await fetch(path.startsWith('http') ? path : `${fabric.url}${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: body === undefined ? undefined : JSON.stringify(body),
      ...init,
    });
    const text = await response.text();
    const headers = Object.fromEntries(response.headers);
    return {
      status: response.status,
      headers,
      body: headers['content-type']?.includes('json') ? JSON.parse(text) : text,
    };
  }

  const pathOf = (name: string, collection = 'items') => {
    const item: EmulatedItem = fabric.item(name);
    return `/workspaces/${item.workspaceId}/${collection}/${item.id}`;
  };
  const start = (name = 'gold', body?: unknown) =>
    call('POST', `${pathOf(name, 'lakehouses')}/jobs/RefreshMaterializedLakeViews/instances`, body);
  return { fabric, call, pathOf, start };
}
