// npm run bench [-- [--tiny] NAME…]

import { availableParallelism } from 'node:os';
import { benchCapacity, benchLongLine, benchUnchanged } from './estate.js';
import { benchHistory } from './history.js';
import { benchLag } from './lag.js';
import { benchLocalStart } from './local-start.js';
import { benchHandOver, benchKill, benchLongRefresh, benchQuota, benchScale, benchStartUp } from './measured.js';
import { benchMemory } from './memory.js';
import { benchRestart } from './restart.js';
import { benchPolling, benchScheduling } from './simulated.js';
import { TINY } from './size.js';
import { benchTeams } from './teams.js';
import { benchDerived, benchDerivedRun, benchViews } from './views.js';
import { benchWatch } from './watch.js';

const BENCHES: Record<string, () => string[] | Promise<string[]>> = {
  scheduling: benchScheduling,
  polling: benchPolling,
  lag: benchLag,
  teams: benchTeams,
  capacity: benchCapacity,
  'long-line': benchLongLine,
  unchanged: benchUnchanged,
  watch: benchWatch,
  'hand-over': benchHandOver,
  scale: benchScale,
  restart: benchRestart,
  memory: benchMemory,
  quota: benchQuota,
  'start-up': benchStartUp,
  'local-start': benchLocalStart,
  kill: benchKill,
  'long-refresh': benchLongRefresh,
  history: benchHistory,
  views: benchViews,
  derived: benchDerived,
  'derived-run': benchDerivedRun,
};

const given = process.argv.slice(2).filter((argument) => argument !== '--tiny');
const names = given.length > 0 ? given : Object.keys(BENCHES);
console.log(`Node ${process.version}, ${availableParallelism()} cores`);
if (TINY) console.log('These sizes are too small for their figures to mean anything.');
for (const name of names) {
  const bench = BENCHES[name];
  if (!bench) throw new Error(`There is no benchmark "${name}". There are: ${Object.keys(BENCHES).join(', ')}.`);
  console.log([name, ...(await bench())].join('\n  '));
}
