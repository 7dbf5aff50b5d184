import type { Location } from '../location.js';

/** Text in Power Query, with the place of its first line. */
export interface Formula {
  text: string;
  at: Location;
}

export interface Partition {
  /** Such as `entity`, `m` or `calculated`. */
  kind: string;
  at: Location;
  formula?: Formula;
  entityName?: string;
  schemaName?: string;
  /** The name of the shared expression that connects an entity. */
  expressionSource?: string;
}

export interface ModelTable {
  name: string;
  at: Location;
  partitions: Partition[];
  /** The query from which incremental refresh makes its partitions. */
  refreshPolicy?: Formula;
}

/** What TMDL and model.bim both say about where a model's data comes from. */
export interface ModelDefinition {
  tables: ModelTable[];
  expressions: Map<string, Formula>;
}
