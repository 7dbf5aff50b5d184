import type { LakeContents, TableOptions } from './options.js';
import { Table, tableKey } from './table.js';
import type { Views } from './views.js';

/** One lakehouse's tables and shortcuts. */
export class Lake {
  readonly hasSchemas: boolean;
  readonly shortcuts: LakeContents['shortcuts'];
  /** As they were given, which is how a sync reports them. */
  readonly declared: TableOptions[] = [];
  readonly #tables = new Map<string, Table>();
  readonly #views: Views;

  constructor({ schemas = true, tables = [], shortcuts = [] }: Partial<LakeContents>, views: Views) {
    this.#views = views;
    this.hasSchemas = schemas;
    this.shortcuts = shortcuts;
    for (const table of tables) this.add(table);
  }

  get tables(): Table[] {
    return [...this.#tables.values()];
  }

  find(name: string): Table | undefined {
    return this.#tables.get(tableKey(name));
  }

  /** A table that is there already stays as it is. */
  add(given: TableOptions): Table {
    const options = { ...given, view: given.view || given.reads !== undefined };
    const { name } = options;
    const known = this.find(name);
    if (known) return known;
    const views = this.#views;
    const table: Table = new Table(options, {
      catchUp: () => views.catchUp(),
      onDrop: () => options.view && views.drop(views.require(table.name)),
    });
    if (options.view) views.declare(table.name, { table });
    this.#tables.set(tableKey(name), table);
    this.declared.push(options);
    return table;
  }
}
