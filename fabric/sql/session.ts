/** The Entra scope of a token for a SQL analytics endpoint. */
export const SQL_SCOPE = 'https://database.windows.net/.default';

export type SqlRow = Record<string, unknown>;

/** Values by name, which the statement writes as `@name`. */
export type SqlParameters = Readonly<Record<string, string>>;

/** One connection. It runs one query at a time. */
export interface SqlSession {
  query(sql: string, parameters?: SqlParameters): Promise<SqlRow[]>;
  close(): Promise<void>;
}

export interface SqlTarget {
  /** A host name, or `host,port` as in a SQL Server connection string. */
  host: string;
  /** The lakehouse's display name. */
  database: string;
  token: string;
  /** Ends the connection, at login or later. The call in flight rejects with the signal's reason. */
  signal?: AbortSignal;
}

export type SqlConnector = (target: SqlTarget) => Promise<SqlSession>;

/** Thrown when the SQL endpoint cannot be reached, refuses, or lacks what was asked for. It never holds a token. */
export class SqlError extends Error {
  override readonly name = 'SqlError';
  /** Asking again will not help until someone changes something. */
  readonly lasting: boolean;
  /** The endpoint gave no answer, as opposed to a bad one. */
  readonly unreachable: boolean;

  constructor(message: string, { lasting, unreachable = false }: { lasting: boolean; unreachable?: boolean }) {
    super(message);
    this.lasting = lasting;
    this.unreachable = unreachable;
  }
}

export function quoted(...parts: string[]): string {
  return parts.map((part) => `[${part.replaceAll(']', ']]')}]`).join('.');
}
