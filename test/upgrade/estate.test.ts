import { test } from '../support/world.js';
import {
  acrossUpgrade,
  backfill,
  capacityLine,
  gates,
  idleWatch,
  nexusRequest,
  pausedSchedule,
  pausedWatch,
  reusedJob,
  watchWithRun,
} from './situations.js';

test("the watches, line, backfill, gates, Nexus request, waiting starts and jobs of 0.2.0 carry over to today's worker", ({
  world,
}) =>
  acrossUpgrade(world, [
    idleWatch('idle'),
    pausedWatch('paused'),
    watchWithRun('busy'),
    capacityLine(),
    backfill('days'),
    gates('gated'),
    nexusRequest('requested'),
    pausedSchedule('nightly'),
    reusedJob('sourced'),
  ]));
