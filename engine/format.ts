// Workers of two releases share a task queue during an upgrade. All that passes between workflows and activities says which
// format it is in, and a worker that meets a newer one leaves that work to another.

/** Raise it in a release whose payloads the release before would misread. */
export const FORMAT: number = 3;

export interface Stamp {
  mlvchainFormat: number;
}

export const STAMP: Stamp = { mlvchainFormat: FORMAT };

/** 0 for what has no stamp, as nothing of 0.2.0 has. */
export function formatOf(value: unknown): number {
  return Number(Object(value).mlvchainFormat) || 0;
}

export class NewerFormatError extends Error {
  override readonly name = 'NewerFormat';

  constructor() {
    super('This work comes from a newer release of mlvchain, and is left for a worker of that release.');
  }
}
