import type { Records } from '../../runs/records.js';
import type { UiLinks } from '../../runs/ui-links.js';

const QUERY_MS = 5000;

/** Temporal, as one reading of the freshness sees it. */
export class Asking implements Records {
  readonly client: Records['client'];
  readonly taskQueue: string;
  readonly links: UiLinks;
  #hasWorker: boolean;

  constructor({ client, taskQueue }: Records, links: UiLinks, hasWorker: boolean) {
    this.client = client;
    this.taskQueue = taskQueue;
    this.links = links;
    this.#hasWorker = hasWorker;
  }

  get hasWorker(): boolean {
    return this.#hasWorker;
  }

  /** For what takes a worker. Undefined if it fails. With `provesWorker`, no answer in time means that there is none. */
  async query<Answer>(ask: () => Promise<Answer>, provesWorker = false): Promise<Answer | undefined> {
    if (!this.#hasWorker) return undefined;
    // A worker that has just died keeps a task for five seconds.
    const deadline = Date.now() + QUERY_MS * (provesWorker ? 2 : 1);
    try {
      return await this.client.withDeadline(deadline, ask);
    } catch {
      if (provesWorker && Date.now() > deadline - QUERY_MS) this.#hasWorker = false;
      return undefined;
    }
  }
}
