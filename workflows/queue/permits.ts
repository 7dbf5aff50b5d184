import { condition, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import { STAMP } from '../../engine/format.js';
import { grant } from '../../engine/queue/granting.js';
import type { Line, QueueAddress, QueueMessage, Standing, Ticket } from '../../engine/queue/line.js';
import { receive, release, takeOver } from '../../engine/queue/line.js';
import { lineRows, shownLines } from '../../engine/queue/line-view.js';
import type { Told } from '../../engine/queue/notices.js';
import { noticesDue } from '../../engine/queue/notices.js';
import { shortened } from '../../engine/text/columns.js';
import { fenced } from '../../engine/text/markdown.js';
import * as replay from '../replay/index.js';
import { ASKING_TEMPORAL, activities } from '../shared/calls.js';
import { wait } from '../shared/cancellation.js';
import { onSignal } from '../shared/format.js';
import { fromQueueSignal, INTERNAL, lineQuery, toQueueSignal } from '../shared/messages.js';
import { drawOnDemand } from '../shared/on-demand.js';
import { countGrant, countLine } from './metrics.js';

export interface QueueInput {
  address: QueueAddress;
  line: Line;
  told?: Told;
  /** When the holders are next checked. */
  checkAt?: number;
  /** It is the first of its id, or the last did not end by itself, so others may hold permits. */
  recover?: boolean;
  /** The run id of that last one. */
  recoverFrom?: string;
}

const WAITERS_CHECKED = 20;
// For the last queue's signals to arrive.
const SETTLE_MS = 2000;
const ROWS_SHOWN = 25;

/** A queue's line, and the messages that keep it and its members in step. */
export class Permits {
  readonly line: Line;
  readonly told: Told;
  /** Something happened that the queue has yet to act on. */
  changed = false;
  /** Fabric's Retry-After, from the last check on an abandoned job. */
  notBefore = 0;
  readonly #address: QueueAddress;
  #recovering?: { from?: string };
  /** What came while it was taking over, about holders that it did not know yet. */
  readonly #early: QueueMessage[] = [];
  #inFlight = 0;
  #checking = false;
  #checkAgain = false;

  constructor({ address, line, told = {}, recover, recoverFrom }: QueueInput, unsure: () => boolean) {
    this.#address = address;
    this.line = replay.upgradeLine(line);
    this.told = told;
    this.#recovering = recover ? { from: recoverFrom } : undefined;
    onSignal(toQueueSignal, (message) => this.onMessage(message));
    setHandler(
      lineQuery,
      () => ({ ...this.line, recovering: this.#recovering ?? (unsure() ? {} : undefined) }),
      INTERNAL,
    );
    drawOnDemand((now) =>
      fenced(
        shownLines(this.line, now).map((shown) => lineRows(shown, now, ROWS_SHOWN).map((row) => shortened(row, 140))),
      ),
    );
  }

  /** Grants what is free, tells waiters where they stand, and returns when more are to be told. */
  move(): number | undefined {
    const now = Date.now();
    this.changed = false;
    const { granted, waiters } = grant(this.line, now);
    for (const ticket of granted) {
      delete this.told[ticket.id];
      this.#tell(ticket, { granted: true });
      countGrant(this.#address, ticket, now - ticket.askedAt);
    }
    const { due, nextAt } = noticesDue(waiters, this.told, now);
    for (const { ticket, standing, key } of due) {
      this.told[ticket.id] = { key, at: now };
      this.#tell(ticket, { standing });
    }
    countLine(this.#address, this.line);
    return nextAt;
  }

  /** Drops the tickets that their workflows no longer know. Time alone never frees a permit. */
  async checkHolders(onlyAbandoned = false): Promise<void> {
    if (onlyAbandoned && this.#checking) return;
    this.#checkAgain = this.#checking;
    if (this.#checking) return;
    this.#checking = true;
    const holders = this.line.holders.filter(({ abandonedAt }) => !onlyAbandoned || abandonedAt !== undefined);
    const waiting = onlyAbandoned ? [] : this.line.waiting;
    const from = Math.floor(Math.random() * Math.max(waiting.length - WAITERS_CHECKED + 1, 1));
    const found = await activities('Check that the holders are still there', {
      ...ASKING_TEMPORAL,
      retry: { maximumAttempts: 3 },
    })
      .mlvchainCheckQueue(
        this.#address,
        holders.map(withoutLocks),
        waiting.slice(from, from + WAITERS_CHECKED).map(withoutLocks),
      )
      .catch(() => undefined);
    // A ticket that has passed from its job to its step meanwhile was checked with the wrong workflow.
    const passedOn = this.line.holders.filter(
      ({ id, judging }) => judging && !holders.some((asked) => asked.id === id && asked.judging),
    );
    for (const ticketId of found?.gone ?? []) if (!passedOn.some(({ id }) => id === ticketId)) this.#release(ticketId);
    for (const ticket of this.line.holders)
      if (found?.notTold.includes(ticket.id)) this.#tell(ticket, { granted: true });
    for (const ticketId of found?.abandoned ?? []) receive(this.line, { abandon: ticketId }, Date.now());
    for (const [id, permits] of Object.entries(replay.upgradeLimits(found)))
      Object.assign(this.line.pools[id] ?? {}, { permits });
    this.notBefore = Date.now() + (found?.retryAfterMs ?? 0);
    [this.changed, this.#checking] = [true, false];
    if (this.#checkAgain) await this.checkHolders();
  }

  /** Takes over from the run of this queue that was terminated or reset. Nothing is granted meanwhile. */
  async recover(resetFrom?: string): Promise<void> {
    this.#recovering ??= {};
    const { from } = this.#recovering;
    if (!this.#address.forJobs || from || resetFrom)
      await wait(SETTLE_MS, 'before it asks who holds its permits', () => false);
    const found = await activities('Ask who holds its permits', { ...ASKING_TEMPORAL, startToCloseTimeout: '10m' })
      .mlvchainFindTickets(this.#address, { from, resetFrom })
      .catch(() => undefined);
    if (!found) return this.recover(resetFrom);
    takeOver(this.line, found);
    this.#recovering = undefined;
    for (const message of this.#early.splice(0)) if (!replay.dropsEarlyReleases()) this.onMessage(message);
    // A holder may have let go since it answered.
    if (!this.#address.forJobs || found.holders.length + found.waiting.length > 0) void this.checkHolders();
  }

  /** A signal that is still on its way would be lost in a continue-as-new. */
  drain(): Promise<void> {
    return condition(() => this.#inFlight === 0 && !this.#checking);
  }

  #tell(ticket: Ticket, news: { granted: true } | { standing: Standing }): void {
    this.#inFlight += 1;
    void getExternalWorkflowHandle(ticket.workflowId)
      .signal(fromQueueSignal, { ticket: ticket.id, queue: this.#address, ...news }, STAMP)
      // It has closed.
      .catch(() => this.#release(ticket.id))
      .finally(() => {
        this.#inFlight -= 1;
      });
  }

  #release(ticketId: string): void {
    release(this.line, ticketId);
    delete this.told[ticketId];
    this.changed = true;
  }

  // The UI lets anyone send any signal, and one that threw here would wedge the queue.
  onMessage(message: QueueMessage | undefined): void {
    if (typeof message !== 'object' || message === null || ('ask' in message && !isTicket(message.ask))) return;
    if (this.#recovering && this.#address.forJobs && !('ask' in message || 'window' in message))
      this.#early.push(message);
    receive(this.line, message, Date.now());
    if ('release' in message) delete this.told[message.release];
    if ('ask' in message && this.line.holders.some(({ id }) => id === message.ask.id))
      this.#tell(message.ask, { granted: true });
    this.changed = true;
  }
}

function withoutLocks({ reads, writes, ...ticket }: Ticket): Ticket {
  return { ...ticket, writes: writes && {} };
}

function isTicket(ticket: Partial<Ticket> | undefined): ticket is Ticket {
  const texts = [ticket?.id, ticket?.workflowId, ticket?.name];
  return (
    texts.every((text) => typeof text === 'string' && text !== '') &&
    [ticket?.priority, ticket?.askedAt].every(Number.isFinite)
  );
}
