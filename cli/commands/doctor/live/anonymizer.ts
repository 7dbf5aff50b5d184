// Keeps only what is known to be Fabric's own vocabulary. Looking for names to remove would miss some.

// Keys whose values are Fabric's codes, and not a tenant's words.
const CODE_KEYS =
  /^(status|jobType|invokeType|type|errorCode|code|provisioningStatus|timeUnit|isDirectory|contentLength|mode|refreshMode|policy|at|processed|dropped)$/;
const CODE = /^[\w.:+ -]{1,80}$/;
const TIME = /^(\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?|\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT)$/;
const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const LOG_FILE = /^\d{20}(\.(json|crc|checkpoint\.parquet))?$/;
const WORDS = new Set(
  `https http v1 workspaces items lakehouses jobs instances cancel refreshMaterializedLakeViews mlvexecutiondefinitions shortcuts sqlEndpoints
  refreshMetadata operations result type Lakehouse continuationToken continuation preferWorkspaceSpecificEndpoints
  resource filesystem recursive directory true false Tables Files dbo _delta_log _last_checkpoint _metadata table json
  gz crc checkpoint parquet sys_dq_metrics jobType Namespace MLVName MLVID RefreshTimestamp RefreshDate RefreshPolicy
  TotalRowsProcessed TotalRowsDropped TotalViolations ViolationsPerConstraint`.split(/\s+/),
);
const MAX_ENTRIES = 30;
const MAX_DEPTH = 10;

/** Gives each name and id a stand-in, the same one each time, so that a reader can still follow them. */
export class Anonymizer {
  readonly #standIns = new Map<string, number>();

  /** A URL, a path or a dotted name keeps its shape. */
  text(text: string): string {
    if (TIME.test(text)) return text;
    return text.replace(/[^/.?&=:]+/g, (part) => {
      if (WORDS.has(part) || LOG_FILE.test(part)) return part;
      const key = decoded(part).toLowerCase();
      const number = this.#standIns.get(key) ?? this.#standIns.size + 1;
      this.#standIns.set(key, number);
      return GUID.test(part) ? `00000000-0000-0000-0000-${String(number).padStart(12, '0')}` : `name-${number}`;
    });
  }

  value(value: unknown, key = '', depth = 0): unknown {
    if (value instanceof Date) return value.toJSON();
    if (typeof value === 'bigint') return String(value);
    if (typeof value === 'string') {
      if (CODE_KEYS.test(key) && CODE.test(value) && !GUID.test(value)) return value;
      return /message|description/i.test(key) && value !== '' ? '[text]' : this.text(value.slice(0, 1000));
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= MAX_DEPTH) return '[nested]';
    if (Array.isArray(value)) {
      const kept = value.slice(0, MAX_ENTRIES).map((entry) => this.value(entry, key, depth + 1));
      return value.length > MAX_ENTRIES ? [...kept, `[${value.length - MAX_ENTRIES} more]`] : kept;
    }
    return Object.fromEntries(
      Object.entries(value).map(([name, entry]) => [
        /^[a-z]+$/i.test(name) ? name : this.text(name),
        this.value(entry, name, depth + 1),
      ]),
    );
  }
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
