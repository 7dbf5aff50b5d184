// The parser's own types do not match what it returns, so its tree is read through these few checked accessors.

export function isNode(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

export function field(node: unknown, ...path: (string | number)[]): unknown {
  return path.reduce((value: unknown, key) => (isNode(value) ? value[key] : undefined), node);
}

export function list(node: unknown, ...path: (string | number)[]): unknown[] {
  const value = field(node, ...path);
  return Array.isArray(value) ? value : [];
}

export function text(node: unknown, ...path: (string | number)[]): string | undefined {
  const value = field(node, ...path);
  return typeof value === 'string' ? value : undefined;
}

/** The name of an enum's variant, which is either a string or an object with one key. */
export function variant(node: unknown): string {
  return isNode(node) ? (Object.keys(node)[0] ?? '') : String(node);
}

export function nameParts(node: unknown): string[] {
  return list(node, 'name').map((part) => text(part, 'Identifier', 'value') ?? '');
}

/** The first line that the node is known to cover. Most keywords have no position of their own. */
export function firstLine(node: unknown): number | undefined {
  if (!isNode(node)) return undefined;
  if (typeof node.span === 'number' && node.span > 0) return node.span;
  for (const child of Object.values(node)) {
    const line = firstLine(child);
    if (line !== undefined) return line;
  }
  return undefined;
}

/** The common table expressions in scope, by lower-case name. */
export interface Scope {
  name: string;
  cte: unknown;
  outer: Scope | undefined;
}

export function findCte(scope: Scope | undefined, parts: readonly string[]): Scope | undefined {
  const wanted = parts.length === 1 ? parts[0]?.toLowerCase() : undefined;
  let found = wanted === undefined ? undefined : scope;
  while (found && found.name !== wanted) found = found.outer;
  return found;
}

/** The scope after each of a query's CTEs. */
export function scopesOf(query: unknown, outer: Scope | undefined): Scope[] {
  const scopes: Scope[] = [];
  for (const cte of list(query, 'with', 'cte_tables')) {
    scopes.push({ name: text(cte, 'alias', 'name', 'value')?.toLowerCase() ?? '', cte, outer: scopes.at(-1) ?? outer });
  }
  return scopes;
}

type Visitor = (kind: string, node: unknown, scope: Scope | undefined) => void;

/** Visits every field in the tree. A CTE hides a table only after its own definition, unless it is recursive. */
export function walk(node: unknown, visit: Visitor, outer?: Scope): void {
  if (!isNode(node)) return;
  const scopes = scopesOf(node, outer);
  const recursive = field(node, 'with', 'recursive') === true;
  for (const scope of scopes) walk(scope.cte, visit, recursive ? scope : scope.outer);
  const scope = scopes.at(-1) ?? outer;
  for (const [kind, child] of Object.entries(node)) {
    if (kind === 'with' || !isNode(child)) continue;
    visit(kind, child, scope);
    walk(child, visit, scope);
  }
}
