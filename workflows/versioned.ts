// For a host that uses Worker Versioning. A pinned watch or record would never be upgraded, and a pinned job could not read
// what an upgraded queue tells it. Temporal refuses this setting from any other worker, so it is a module of its own.

import { setWorkflowOptions } from '@temporalio/workflow';
import * as workflows from './index.js';

export * from './index.js';

for (const workflow of Object.values(workflows))
  if (typeof workflow === 'function')
    setWorkflowOptions<never[], unknown>(
      { versioningBehavior: 'AUTO_UPGRADE' },
      workflow as (...input: never[]) => Promise<unknown>,
    );
