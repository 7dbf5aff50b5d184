/** A Delta table. `schema` and `table` are as the user wrote them, in any letter case. */
export interface TableRef {
  workspaceId: string;
  itemId: string;
  schema: string;
  table: string;
}

/** The newest commit that a reading saw. Times are epoch milliseconds of OneLake's clock, mostly in whole seconds. */
export interface TableCursor {
  /** The table's folder within its item, as OneLake spells it. */
  path: string;
  version: number;
  /** Of the commit's file. A table that is dropped and created again can reach the same version. */
  etag: string;
  /** The time of the last commit that brought rows which the table still holds. Only a reading that asks has it. */
  dataAt?: number;
  /** No such commit was found, so none is looked for until rows change. */
  noData?: true;
}

export interface KnownTable {
  cursor: TableCursor;
  /** Data or schema changed after the earlier cursor, or that cannot be ruled out. */
  changed: boolean;
  /** The time of the oldest such commit, if it is known. */
  firstChangeAt?: number;
  /** The time of the newest such commit, where they were all read. */
  lastChangeAt?: number;
  /** The time of the newest commit of any kind. A reading with no earlier cursor has it. */
  newestAt?: number;
  now: number;
}

export interface UnknownTable {
  /** The cause and the fix. */
  unknown: string;
  /** Reading again may succeed without anyone acting. */
  transient: boolean;
  /** Only our own request budget, or a pause that OneLake asked for, held it back. */
  paced?: boolean;
  retryAfterMs?: number;
}

export type TableReading = KnownTable | UnknownTable;
