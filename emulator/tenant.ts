import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import { Capacity } from './capacity.js';
import type { Failure } from './failure.js';
import { Item, type ItemType } from './item.js';
import type { Job } from './job.js';
import type { Settings, workspaceContents } from './options.js';

export interface Workspace {
  id: string;
  name: string;
  role: string;
  capacity: Capacity;
  sharedCapacity: boolean;
  privateLink: boolean;
  items: Item[];
}

/** Fabric's long-running operation, which is a different thing from a job. */
export interface LongOperation {
  id: string;
  item: Item;
  createdAt: number;
  endsAt: number;
  failure?: Failure;
  result(): object;
}

/** All that exists, indexed by lower-case id. */
export class Tenant {
  readonly settings: Settings;
  readonly #capacities = new Map<string, Capacity>();
  readonly principalId = randomUUID();
  readonly workspaces = new Map<string, Workspace>();
  readonly items = new Map<string, Item>();
  readonly lakehousesByEndpoint = new Map<string, Item>();
  readonly operations = new Map<string, LongOperation>();
  /** Set once the emulator has an identity service to check logins with. */
  sqlEndpoints?: { connectionString(lakehouse: Item): Promise<string> };
  readonly jobs: Job[] = [];
  readonly jobsById = new Map<string, Job>();
  readonly #itemsByName = new Map<string, Item[]>();

  constructor(settings: Settings) {
    this.settings = settings;
    for (const [name, { id, maxSparkJobs }] of Object.entries<Settings['capacities'][string]>({
      default: {},
      ...settings.capacities,
    })) {
      this.#capacities.set(name, new Capacity(id ?? randomUUID(), maxSparkJobs));
    }
    for (const [name, contents] of Object.entries(settings.workspaces)) this.addWorkspace(name, contents);
  }

  addWorkspace(name: string, contents: z.output<typeof workspaceContents>): Workspace {
    const { id = randomUUID(), lakehouses, notebooks, pipelines, semanticModels, environments } = contents;
    if (this.workspaces.has(id)) throw new TypeError(`Two workspaces have the id ${id}.`);
    const given = new Set<string>();
    for (const item of [...lakehouses, ...notebooks, ...pipelines, ...semanticModels, ...environments]) {
      if (item.id === undefined) continue;
      if (this.items.has(item.id) || given.has(item.id)) throw new TypeError(`Two items have the id ${item.id}.`);
      given.add(item.id);
    }

    const { role, sharedCapacity, privateLink } = contents;
    const capacity = this.#capacities.get(contents.capacity);
    if (!capacity) throw new TypeError(`The emulator has no capacity "${contents.capacity}". Add it to capacities.`);
    const workspace: Workspace = { id, name, role, capacity, sharedCapacity, privateLink, items: [] };
    this.workspaces.set(id, workspace);
    for (const { definitions, ...about } of lakehouses) {
      const lakehouse = this.#addItem(workspace, 'Lakehouse', about);
      this.lakehousesByEndpoint.set(lakehouse.sqlEndpointId, lakehouse);
      for (const definition of definitions) {
        lakehouse.definitions.push({
          id: definition.id ?? randomUUID(),
          displayName: definition.name,
          currentLakehouseExecutionContext: { mode: 'All' },
          ...(definition.extendedLineage && { extendedLineageExecutionContext: { mode: 'All' } }),
        });
      }
    }
    for (const about of notebooks) this.#addItem(workspace, 'Notebook', about);
    for (const about of pipelines) this.#addItem(workspace, 'DataPipeline', about);
    for (const about of semanticModels) this.#addItem(workspace, 'SemanticModel', about);
    for (const about of environments) this.#addItem(workspace, 'Environment', about);
    return workspace;
  }

  /** Every item with this name or id, within the workspace of that name or id if one is given. Throws if there is none. */
  findItems(name: string, workspace?: string): Item[] {
    const byId = this.items.get(name.toLowerCase());
    const found = (byId ? [byId] : (this.#itemsByName.get(name) ?? [])).filter(
      ({ workspaceId }) =>
        workspace === undefined ||
        workspaceId === workspace.toLowerCase() ||
        this.workspaces.get(workspaceId)?.name === workspace,
    );
    if (found.length > 0) return found;
    throw new TypeError(`The emulator has no item "${name}"${workspace ? ` in workspace "${workspace}"` : ''}.`);
  }

  #addItem(workspace: Workspace, type: ItemType, about: { name: string; id?: string }): Item {
    const item = new Item(
      { ...about, type, workspaceId: workspace.id, workspace: workspace.name },
      this.settings,
      (job) => {
        this.jobs.push(job);
        this.jobsById.set(job.id, job);
      },
    );
    if (type === 'Lakehouse' || type === 'Notebook') item.capacity = workspace.capacity;
    workspace.items.push(item);
    this.items.set(item.id, item);
    this.#itemsByName.set(item.name, [...(this.#itemsByName.get(item.name) ?? []), item]);
    return item;
  }
}
