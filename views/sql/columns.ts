import { field, findCte, list, nameParts, type Scope, scopesOf, text } from './tree.js';

/** A query's output columns, in lower case. Undefined where they depend on a table's schema, as with `*`. */
export type Columns = string[] | undefined;

const GENERATORS = /^((pos)?explode|inline)(_outer)?$|^(stack|json_tuple)$/i;

export function outputColumns(query: unknown): Columns {
  // Remembered, because CTEs that each select * from the one before, twice, would take exponential time.
  const known = new Map<unknown, Columns>();

  function ofQuery(node: unknown, outer: Scope | undefined): Columns {
    if (!known.has(node)) {
      const columns = ofBody(field(node, 'body'), scopesOf(node, outer).at(-1) ?? outer);
      known.set(node, columns && [...new Set(columns)]);
    }
    return known.get(node);
  }

  function ofBody(body: unknown, scope: Scope | undefined): Columns {
    if (field(body, 'SetOperation')) return ofBody(field(body, 'SetOperation', 'left'), scope);
    if (field(body, 'Query')) return ofQuery(field(body, 'Query'), scope);
    const select = field(body, 'Select');
    return select ? all(list(select, 'projection').map((item) => ofItem(item, select, scope))) : undefined;
  }

  function ofItem(item: unknown, select: unknown, scope: Scope | undefined): Columns {
    const star = field(item, 'Wildcard') ?? field(item, 'QualifiedWildcard', 1);
    if (!star) return namesOf(item);
    const qualifier = text(list(item, 'QualifiedWildcard', 0, 'ObjectName').at(-1), 'Identifier', 'value');
    const relations = list(select, 'from')
      .flatMap((from) => [from, ...list(from, 'joins')].map((joined) => field(joined, 'relation')))
      .filter((relation) => qualifier === undefined || aliasOf(relation) === qualifier.toLowerCase());
    if (relations.length === 0 || list(select, 'lateral_views').length > 0) return undefined;
    const left = values([
      field(star, 'opt_except', 'first_element'),
      ...list(star, 'opt_except', 'additional_elements'),
    ]);
    return all(relations.map((relation) => ofRelation(relation, scope)))?.filter((column) => !left.includes(column));
  }

  function ofRelation(relation: unknown, scope: Scope | undefined): Columns {
    const [derived, table] = [field(relation, 'Derived'), field(relation, 'Table')];
    const listed = listedColumns(derived ?? table);
    if (listed || derived) return listed ?? ofQuery(field(derived, 'subquery'), scope);
    const found = findCte(scope, nameParts(table));
    return found && (listedColumns(found.cte) ?? ofQuery(field(found.cte, 'query'), found.outer));
  }

  return ofQuery(query, undefined);
}

/** The columns that a SELECT groups by and does not select. */
export function unselectedGroups(select: unknown): unknown[] {
  const items = list(select, 'projection');
  if (items.some((item) => field(item, 'Wildcard') ?? field(item, 'QualifiedWildcard'))) return [];
  return groupsOf(select).filter((group) => !field(group, 'Value') && !items.some((item) => selects(item, group)));
}

/** The output columns that the query's outermost SELECT groups by. Together they are unique. */
export function groupColumns(query: unknown): string[] {
  const select = field(query, 'body', 'Select');
  const items = list(select, 'projection');
  return groupsOf(select).flatMap((group) => {
    const position = Number(text(group, 'Value', 'value', 'Number', 0));
    return namesOf(items[position - 1] ?? items.find((item) => selects(item, group))) ?? [];
  });
}

function groupsOf(select: unknown): unknown[] {
  return list(select, 'group_by', 'Expressions', 0);
}

function selects(item: unknown, expression: unknown): boolean {
  const column = columnOf(expression);
  if (column !== undefined && namesOf(item)?.includes(column)) return true;
  return shapeOf(field(item, 'UnnamedExpr') ?? field(item, 'ExprWithAlias', 'expr')) === shapeOf(expression);
}

/** Equal for expressions that differ only in position, letter case, quoting or a column's qualifier. */
function shapeOf(expression: unknown): string {
  const shape = (key: string, node: unknown): unknown => (key === 'span' ? undefined : (columnOf(node) ?? node));
  return JSON.stringify(expression ?? null, shape).toLowerCase();
}

function namesOf(item: unknown): Columns {
  const aliases = values([field(item, 'ExprWithAlias', 'alias'), ...list(item, 'ExprWithAliases', 'aliases')]);
  if (aliases.length > 0) return aliases;
  let expression = field(item, 'UnnamedExpr');
  // Spark names a cast after the column inside it.
  for (let inner = expression; inner; inner = field(inner, 'Cast', 'expr') ?? field(inner, 'Nested'))
    expression = inner;
  if (GENERATORS.test(nameParts(field(expression, 'Function')).join('.'))) return undefined;
  if (field(expression, 'CompoundFieldAccess')) return undefined;
  const column = columnOf(expression);
  return column === undefined ? [] : [column];
}

function columnOf(expression: unknown): string | undefined {
  return values([field(expression, 'Identifier') ?? list(expression, 'CompoundIdentifier').at(-1)])[0];
}

function aliasOf(relation: unknown): string | undefined {
  const table = field(relation, 'Table');
  return (
    text(table ?? field(relation, 'Derived'), 'alias', 'name', 'value') ?? nameParts(table).at(-1)
  )?.toLowerCase();
}

function listedColumns(node: unknown): Columns {
  const columns = values(list(node, 'alias', 'columns').map((column) => field(column, 'name')));
  return columns.length > 0 ? columns : undefined;
}

function values(identifiers: readonly unknown[]): string[] {
  return identifiers.flatMap((identifier) => text(identifier, 'value')?.toLowerCase() ?? []);
}

function all(lists: readonly Columns[]): Columns {
  return lists.includes(undefined) ? undefined : lists.flatMap((columns) => columns ?? []);
}
