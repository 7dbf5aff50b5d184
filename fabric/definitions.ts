import { z } from 'zod';
import { checked, id, optional } from './fields.js';
import { type ItemRef, itemRoute, route } from './routes.js';
import type { CallOptions, Service } from './service.js';

const byId = z.strictObject({ referenceType: z.literal('ById'), itemId: z.guid(), workspaceId: z.guid() });
const all = z.strictObject({ mode: z.literal('All') });
const name = z.string().regex(/\S/, 'must not be blank');

const definitionInput = z.strictObject({
  displayName: name,
  description: z.string().optional(),
  currentLakehouseExecutionContext: z.discriminatedUnion('mode', [
    all,
    z.strictObject({ mode: z.literal('Selected'), selectedMlvs: z.array(name).min(1, 'must name a view') }),
  ]),
  extendedLineageExecutionContext: z
    .discriminatedUnion('mode', [
      all,
      z.strictObject({
        mode: z.literal('Selected'),
        selectedLakehouses: z.array(byId).min(1, 'must name a lakehouse'),
      }),
    ])
    .optional(),
  settings: z
    .strictObject({ refreshMode: z.enum(['Optimal', 'Full']).optional(), environment: byId.optional() })
    .optional(),
});

export type DefinitionInput = z.input<typeof definitionInput>;

// A reply may also refer to an item `ByVariable`, which a request cannot.
const reference = z.looseObject({
  referenceType: z.string(),
  itemId: optional(id),
  workspaceId: optional(id),
  variableReference: optional(z.string()),
});

const definition = z.looseObject({
  id,
  displayName: z.string(),
  description: optional(z.string()),
  currentLakehouseExecutionContext: optional(
    z.looseObject({ mode: z.string(), selectedMlvs: optional(z.array(z.string())) }),
  ),
  extendedLineageExecutionContext: optional(
    z.looseObject({ mode: z.string(), selectedLakehouses: optional(z.array(reference)) }),
  ),
  settings: optional(z.looseObject({ refreshMode: optional(z.string()), environment: optional(reference) })),
});

/** Fabric leaves out what is unset, so compare with defaults applied: `refreshMode` is `Optimal`. */
export type Definition = z.output<typeof definition>;

/** Execution definitions: saved choices of which views a refresh covers, and how. */
export class Definitions {
  readonly #fabric: Service;

  constructor(fabric: Service) {
    this.#fabric = fabric;
  }

  async list(ref: ItemRef, options?: CallOptions): Promise<Definition[]> {
    return (await this.#fabric.list(definitions(ref), definition, options)).entries;
  }

  async get(ref: ItemRef, definitionId: string, options?: CallOptions): Promise<Definition> {
    return this.#fabric.get(definitions(ref) + route`/${definitionId}`, definition, options);
  }

  /** Not idempotent: after an `unavailable` error, list before creating again. */
  async create(ref: ItemRef, input: DefinitionInput, options?: CallOptions): Promise<Definition> {
    const body = checked(definitionInput, input, 'definition');
    return (await this.#fabric.send({ method: 'POST', path: definitions(ref), body }, options)).read(definition);
  }

  /** Merges: what is left out stays, inside `settings` too. A context that is given replaces the old one. */
  async update(
    ref: ItemRef,
    definitionId: string,
    changes: Partial<DefinitionInput>,
    options?: CallOptions,
  ): Promise<Definition> {
    const body = checked(definitionInput.partial(), changes, 'definition');
    const path = definitions(ref) + route`/${definitionId}`;
    return (await this.#fabric.send({ method: 'PATCH', path, body }, options)).read(definition);
  }

  /** Fabric also deletes the schedules that use it. */
  async delete(ref: ItemRef, definitionId: string, options?: CallOptions): Promise<void> {
    await this.#fabric.send({ method: 'DELETE', path: definitions(ref) + route`/${definitionId}` }, options);
  }
}

function definitions(ref: ItemRef): string {
  return `${itemRoute(ref, 'lakehouses')}/mlvexecutiondefinitions`;
}
