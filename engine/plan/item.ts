import { KINDS, type StepKind } from './chain.js';

export interface Item {
  kind: StepKind;
  workspaceId: string;
  itemId: string;
  name: string;
  /** As the chain names it. */
  workspace?: string;
  /** A semantic model on shared (Pro) capacity, which has only the standard refresh. */
  sharedCapacity?: boolean;
}

export function describeItem({ kind, name }: Item): string {
  return `${KINDS[kind].noun} "${name}"`;
}
