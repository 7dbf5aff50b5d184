// A queue's requests, as plain data that can pass through continue-as-new. One queue grants all that a job needs at
// once, so no job holds one thing while it waits for another, and none can deadlock.

import type { Locks } from './locks.js';

/** What a job, or a run, needs before it may go. */
export interface Request {
  /** For people, such as "finance/gold". */
  name: string;
  priority: number;
  /** It takes one of this pool's permits. `permits` counts only until the queue has asked a worker. */
  pool?: { id: string; permits: number };
  reads?: Locks;
  writes?: Locks;
  /** The workflow id of its run, and whether that has another job for the pool after this one. */
  run?: { id: string; goesOn?: boolean };
  /** When a person started its run. */
  byPersonAt?: number;
}

/** One request. Its id is never used again, so a late message about an earlier request cannot be mistaken for it. */
export interface Ticket extends Request {
  id: string;
  workflowId: string;
  runId?: string;
  askedAt: number;
  /** Its job has completed, and the workflow is now the step that judges the gate. */
  judging?: boolean;
  /** Its run is waiting for an operator. */
  holding?: boolean;
  /** Nobody follows its job any more, but that may still be running. */
  abandonedAt?: number;
}

export interface Pool {
  permits: number;
  /** Fabric said that the capacity is full, so nothing is granted before this. */
  fullUntil: number;
}

export interface Line {
  /** By capacity id. The queue of a chain's runs has one pool of one permit, with an empty id. */
  pools: Record<string, Pool>;
  holders: Ticket[];
  waiting: Ticket[];
  /** Permits that less urgent jobs must leave for the next step of a run. */
  reserved: { runId: string; poolId: string; priority: number; until: number }[];
  /** `askedAt` and `requests`, the latest last, count even a request that changed nothing. */
  window?: { open: boolean; since: number; askedAt: number; requests?: string[] };
}

/** Which queue: a chain's, which closes when it is idle, or the one for all jobs of the task queue. */
export interface QueueAddress {
  workflowId: string;
  forJobs?: boolean;
}

export type QueueMessage =
  | { ask: Ticket }
  /** With `judgedBy`, the writes stay locked until that step says `judged`. */
  | { release: string; fullForMs?: number; completed?: boolean; judgedBy?: string }
  | { judged: string }
  | { abandon: string }
  | { ticket: string; holding: boolean }
  | { window: boolean; requestId?: string };

/** A message that an activity sends beside its own work, which saves its workflow a task. */
export interface ToQueue {
  queue: QueueAddress;
  message: QueueMessage;
}

/** Where a waiter stands. The first in line has place 1. */
export interface Standing {
  place: number;
  holders: string[];
  capacityFull?: boolean;
  /** The run that it is behind is waiting for an operator. */
  holderHolds?: boolean;
  /** It waits for this job, which does that to the views that the two have in common. */
  behind?: { name: string; does: 'reads' | 'writes'; waits?: boolean };
  windowSince?: number;
}

export type QueueNotice = { ticket: string; queue: QueueAddress } & ({ granted: true } | { standing: Standing });

const REQUESTS_KEPT = 20;
const NEXT_STEP_MS = 10_000;
const NEXT_STEP_AFTER_GATE_MS = 120_000;
// One reply must not stop a whole capacity for hours.
const MAX_FULL_MS = 10 * 60_000;

export function newLine({ forJobs }: Pick<QueueAddress, 'forJobs'>): Line {
  return { pools: forJobs ? {} : { '': { permits: 1, fullUntil: 0 } }, holders: [], waiting: [], reserved: [] };
}

export function poolIdOf({ pool, judging }: Ticket): string | undefined {
  return judging ? undefined : (pool?.id ?? '');
}

export function receive(line: Line, message: QueueMessage, now: number): void {
  if ('ask' in message) ask(line, message.ask);
  else if ('release' in message) giveBack(line, message, now);
  else if ('window' in message) {
    const since = message.window === line.window?.open ? line.window.since : now;
    const requests = [...(line.window?.requests ?? []), message.requestId ?? String(now)].slice(-REQUESTS_KEPT);
    line.window = { open: message.window, since, askedAt: now, requests };
  } else if ('holding' in message) {
    for (const ticket of line.holders) if (ticket.id === message.ticket) ticket.holding = message.holding || undefined;
  } else if ('abandon' in message) {
    for (const ticket of line.holders) if (ticket.id === message.abandon) ticket.abandonedAt ??= now;
  } else {
    for (const ticket of line.holders.filter(({ judging, workflowId }) => judging && workflowId === message.judged)) {
      release(line, ticket.id);
      for (const kept of line.reserved) if (kept.runId === ticket.run?.id) kept.until = now + NEXT_STEP_MS;
    }
  }
}

/** Asking again changes nothing but the priority. */
export function ask(line: Line, ticket: Ticket): void {
  if (line.holders.some(({ id }) => id === ticket.id)) return;
  const known = line.waiting.find(({ id }) => id === ticket.id);
  if (known) known.priority = Math.max(known.priority, ticket.priority);
  else line.waiting.push(ticket);
  addPool(line, ticket);
  const kept = line.reserved.findIndex(({ runId, poolId }) => runId === ticket.run?.id && poolId === ticket.pool?.id);
  if (kept >= 0) line.reserved.splice(kept, 1);
}

/** Gives a permit back, or leaves the line. */
export function release(line: Line, ticketId: string): void {
  line.holders = line.holders.filter(({ id }) => id !== ticketId);
  line.waiting = line.waiting.filter(({ id }) => id !== ticketId);
}

/** Goes on from the queue that was terminated or reset. Only its holders were granted anything that still counts. */
export function takeOver(line: Line, last: Pick<Line, 'holders' | 'waiting' | 'window'>): void {
  for (const ticket of [...line.holders.splice(0), ...last.waiting]) if (!ticket.judging) ask(line, ticket);
  for (const ticket of last.holders) {
    release(line, ticket.id);
    addPool(line, ticket);
  }
  line.holders = last.holders;
  if (!last.window) return;
  const { open, askedAt = 0, requests = [] } = line.window ?? {};
  // A reset hands an old request to the queue again, which then looks new by the clock.
  const wasHeard = last.window.requests?.includes(requests.at(-1) ?? '');
  if (wasHeard || last.window.askedAt > askedAt) line.window = last.window;
  else if (line.window) {
    line.window.requests = [...new Set([...(last.window.requests ?? []), ...requests])].slice(-REQUESTS_KEPT);
    if (last.window.open === open) line.window.since = last.window.since;
  }
}

function addPool(line: Line, { pool }: Ticket): void {
  if (pool) line.pools[pool.id] ??= { permits: pool.permits, fullUntil: 0 };
}

function giveBack(line: Line, message: Extract<QueueMessage, { release: string }>, now: number): void {
  const { fullForMs, completed, judgedBy } = message;
  const ticket = line.holders.find(({ id }) => id === message.release);
  const pool = line.pools[ticket?.pool?.id ?? ''];
  const pauseMs = Math.min(Number(fullForMs) || 0, MAX_FULL_MS);
  if (pool && pauseMs > 0) pool.fullUntil = Math.max(pool.fullUntil, now + pauseMs);
  if (ticket?.judging) return;
  release(line, message.release);
  if (!ticket) return;
  if (typeof judgedBy === 'string') line.holders.push({ ...ticket, workflowId: judgedBy, reads: {}, judging: true });
  if (completed && ticket.pool && ticket.run?.goesOn) {
    const until = now + (judgedBy ? NEXT_STEP_AFTER_GATE_MS : NEXT_STEP_MS);
    line.reserved.push({ runId: ticket.run.id, poolId: ticket.pool.id, priority: ticket.priority, until });
  }
}

/** A workflow's side of a queue. Without a ticket it neither waits nor holds. */
export interface PermitState extends Request {
  queue: QueueAddress;
  /** Its first request. A later one keeps that place. */
  askedAt?: number;
  ticketId?: string;
  held?: boolean;
  /** When it last began to wait. */
  waitingSince?: number;
  standing?: Standing;
}

export function ticketOf(state: PermitState, owner: { workflowId: string; runId?: string }): Ticket | undefined {
  const { ticketId: id, askedAt, queue, held, waitingSince, standing, ...request } = state;
  if (id === undefined || askedAt === undefined) return undefined;
  return { ...request, id, askedAt, workflowId: owner.workflowId, runId: owner.runId };
}
