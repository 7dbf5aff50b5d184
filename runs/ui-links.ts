import { workflowPath } from '../engine/report/ui-links.js';

/** Pages of the Temporal UI. Each is null if the UI's address is not known. */
export class UiLinks {
  readonly #base?: string;
  readonly #namespace: string;

  constructor(uiUrl: string | undefined, namespace: string) {
    this.#base = uiUrl?.replace(/\/+$/, '');
    this.#namespace = encodeURIComponent(namespace);
  }

  workflow(key: { workflowId: string; runId?: string }): string | null {
    return this.#at(workflowPath(this.#namespace, key));
  }

  run(runId: string): string | null {
    return this.#at(`/namespaces/${this.#namespace}/workflows?query=${encodeURIComponent(`RunId="${runId}"`)}`);
  }

  schedules(scheduleId?: string): string | null {
    return this.#at(
      `/namespaces/${this.#namespace}/schedules${scheduleId ? `/${encodeURIComponent(scheduleId)}` : ''}`,
    );
  }

  taskQueue(name: string): string | null {
    return this.#at(`/namespaces/${this.#namespace}/task-queues/${encodeURIComponent(name)}`);
  }

  #at(path: string): string | null {
    return this.#base === undefined ? null : `${this.#base}${path}`;
  }
}
