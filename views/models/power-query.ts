// Follows Power Query just far enough to see which tables it takes from which item. Whatever else could reach data is refused.
import { DefaultSettings, Language, TaskUtils } from '@microsoft/powerquery-parser';
import { cut } from '../../engine/text/text.js';

type Node = Language.Ast.TNode;
const { NodeKind, LiteralKind } = Language.Ast;

/** A lakehouse, or what may be one. `item` and `workspace` are names or ids. */
export interface Connection {
  throughSqlEndpoint: boolean;
  item: string;
  workspace?: string;
}

export interface ConnectedTable {
  connection: Connection;
  schema: string;
  table: string;
}

/** The message says what the formula does, as in "calls Web.Contents". */
export class NotPlainError extends Error {}

type Value =
  | { kind: 'data' }
  | { kind: 'text'; text: string }
  | { kind: 'record'; fields: Map<string, Value> }
  | { kind: 'server' }
  /** A server's entry for one database. */
  | { kind: 'row'; data: Value }
  | { kind: 'database'; connection: Connection };

type Scope = (name: string) => Value | undefined;

const DATA: Value = { kind: 'data' };
const FABRIC_SQL_HOST = /\.(fabric\.microsoft\.com|pbidedicated\.windows\.net)(,\d+)?$/i;
const ONELAKE_ITEM = /^https:\/\/[^/]*onelake[^/]*\/([^/]+)\/([^/]+?)(?:\.lakehouse)?\/?$/i;
const CLOCK = /Now$|\.IsIn[A-Z]|Random|NewGuid/;
// The parts of the standard library that only work on what they are given.
const PURE = new RegExp(
  '^(#(table|date|time|datetime|datetimezone|duration|binary)$|Value\\.(?!NativeQuery)|(Json|Csv)\\.Document$|\\w+\\.Type$|(' +
    'Table|List|Record|Text|Character|Number|Int(8|16|32|64)|Byte|Single|Double|Decimal|Currency|Percentage|Logical|Guid|Type|' +
    'Date|Time|DateTime|DateTimeZone|Duration|Day|Binary|BinaryEncoding|Compression|Lines|Splitter|Combiner|Replacer|Comparer|' +
    'Order|Occurrence|JoinKind|JoinAlgorithm|GroupKind|MissingField|ExtraValues|QuoteStyle|RoundingMode|RelativePosition|Precision' +
    ')\\.)',
);

/** A formula's tree, or why it has none. */
export type ParsedFormula = Node | NotPlainError;

export async function parseFormula(text: string): Promise<ParsedFormula> {
  const result = await TaskUtils.tryLexParse(DefaultSettings, text);
  if (TaskUtils.isParseStageOk(result)) return result.ast;
  return new NotPlainError(`has Power Query that does not parse (${cut(result.error.message, 120)})`);
}

/** The formulas of one model. Each method throws `NotPlainError` where it cannot tell. */
export class PowerQuery {
  readonly #shared: Scope;
  #found: ConnectedTable[] = [];

  /** A formula may use the model's shared `expressions` and its `tables`, whose own formulas are read in their turn. */
  constructor(expressions: ReadonlyMap<string, ParsedFormula>, tables: ReadonlySet<string>) {
    this.#shared = this.#bind(expressions, (name) => (tables.has(name) ? DATA : undefined));
  }

  /** What a shared expression reads is given only for the first formula that uses it. */
  tablesOf(formula: ParsedFormula): ConnectedTable[] {
    this.#found = [];
    asData(this.#evaluate(formula, this.#shared));
    return this.#found;
  }

  connectionOf(expression: string): Connection {
    const value = this.#shared(expression);
    if (value?.kind === 'database') return value.connection;
    throw new NotPlainError(`uses the expression "${expression}", which is ${value ? 'no connection' : 'missing'}`);
  }

  /** As in Power Query itself, a step that nothing uses is never evaluated. */
  #bind(formulas: ReadonlyMap<string, ParsedFormula>, outer: Scope): Scope {
    const values = new Map<string, Value>();
    const begun = new Set<string>();
    const scope: Scope = (name) => {
      const formula = formulas.get(name);
      // Within its own definition a name means the outer one, or a recursive call, which reads nothing new.
      if (!formula || begun.has(name)) return outer(name) ?? (formula && DATA);
      begun.add(name);
      try {
        const value = values.get(name) ?? this.#evaluate(formula, scope);
        values.set(name, value);
        return value;
      } finally {
        begun.delete(name);
      }
    };
    return scope;
  }

  #evaluate(node: ParsedFormula, scope: Scope): Value {
    if (node instanceof NotPlainError) throw node;
    switch (node.kind) {
      case NodeKind.LiteralExpression:
        return node.literalKind === LiteralKind.Text ? { kind: 'text', text: unquoted(node.literal) } : DATA;
      case NodeKind.IdentifierExpression:
        return scope(nameOf(node.identifier)) ?? libraryValue(nameOf(node.identifier));
      case NodeKind.ParenthesizedExpression:
        return this.#evaluate(node.content, scope);
      case NodeKind.MetadataExpression:
        return this.#evaluate(node.left, scope);
      case NodeKind.LetExpression:
        return this.#evaluate(node.expression, this.#bind(pairsOf(node.variableList), scope));
      case NodeKind.RecordExpression: {
        const pairs = pairsOf(node.content);
        const inner = this.#bind(pairs, scope);
        return { kind: 'record', fields: new Map([...pairs.keys()].map((key) => [key, asData(inner(key) ?? DATA)])) };
      }
      case NodeKind.EachExpression:
        return this.#visit(node, (name) => (name === '_' ? DATA : scope(name)));
      case NodeKind.FunctionExpression: {
        const parameters = node.parameters.content.elements.map((element) => nameOf(element.node.name));
        return this.#visit(node, (name) => (parameters.includes(name) ? DATA : scope(name)));
      }
      case NodeKind.RecursivePrimaryExpression:
        return this.#follow(node, scope);
      default:
        return this.#visit(node, scope);
    }
  }

  /** Evaluates the parts of something whose own value does not matter. */
  #visit(node: Node, scope: Scope): Value {
    for (const part of Object.values(node).flat()) if (isNode(part)) asData(this.#evaluate(part, scope));
    return DATA;
  }

  /** A value with the calls and lookups after it, as in `Source{[Schema="dbo",Item="t"]}[Data]`. */
  #follow({ head, recursiveExpressions }: Language.Ast.RecursivePrimaryExpression, scope: Scope): Value {
    const steps = [...recursiveExpressions.elements];
    const [call] = steps;
    const connect = head.kind === NodeKind.IdentifierExpression ? CONNECTORS.get(nameOf(head.identifier)) : undefined;
    let value: Value;
    if (connect && call?.kind === NodeKind.InvokeExpression) {
      value = connect(call.content.elements.map(({ node }) => this.#evaluate(node, scope)));
      steps.shift();
    } else value = this.#evaluate(head, scope);
    for (const step of steps) {
      if (step.kind === NodeKind.ItemAccessExpression) value = this.#pick(value, this.#evaluate(step.content, scope));
      else if (value.kind === 'row' && step.kind === NodeKind.FieldSelector) value = value.data;
      else {
        asData(value);
        value = this.#visit(step, scope);
      }
    }
    return value;
  }

  #pick(from: Value, key: Value): Value {
    const field = (name: string): string | undefined =>
      textOf(key.kind === 'record' ? key.fields.get(name) : undefined);
    const [name, schema, table] = [field('Name'), field('Schema'), field('Item')];
    if (from.kind === 'server' && name !== undefined) return { kind: 'row', data: sqlDatabase(name) };
    if (from.kind === 'database' && schema !== undefined && table !== undefined) {
      this.#found.push({ connection: from.connection, schema, table });
    } else for (const value of [from, key]) asData(value);
    return DATA;
  }
}

const CONNECTORS = new Map<string, (values: Value[]) => Value>([
  [
    'Sql.Databases',
    ([host]) => {
      checkHost(host);
      return { kind: 'server' };
    },
  ],
  [
    'Sql.Database',
    ([host, name, options]) => {
      checkHost(host);
      if (options?.kind === 'record' && options.fields.has('Query')) throw new NotPlainError('runs SQL of its own');
      return sqlDatabase(fixedText(name, 'a database'));
    },
  ],
  [
    'AzureStorage.DataLake',
    ([url]) => {
      const [, workspace, item] = ONELAKE_ITEM.exec(fixedText(url, 'an address')) ?? [];
      if (item === undefined) throw new NotPlainError('reads storage that is not a whole item of OneLake');
      const connection = { throughSqlEndpoint: false, item, workspace: workspace?.replaceAll('%20', ' ') };
      return { kind: 'database', connection };
    },
  ],
]);

function sqlDatabase(item: string): Value {
  return { kind: 'database', connection: { throughSqlEndpoint: true, item } };
}

function checkHost(value: Value | undefined): void {
  const host = fixedText(value, 'a server');
  if (!FABRIC_SQL_HOST.test(host.trim())) throw new NotPlainError(`reads ${cut(host, 80)}, which is not in Fabric`);
}

function fixedText(value: Value | undefined, what: string): string {
  if (value?.kind === 'text') return value.text;
  throw new NotPlainError(`connects to ${what} that is worked out at run time`);
}

function textOf(value: Value | undefined): string | undefined {
  return value?.kind === 'text' ? value.text : undefined;
}

/** Any other use of a connection may reach any of its tables. */
function asData(value: Value): Value {
  if (value.kind !== 'server' && value.kind !== 'database' && value.kind !== 'row') return value;
  throw new NotPlainError('uses a connection without picking a table by a fixed Schema and Item');
}

function libraryValue(name: string): Value {
  if (CLOCK.test(name)) throw new NotPlainError(`uses ${name}, whose result changes by itself`);
  if (!PURE.test(name)) throw new NotPlainError(`uses ${cut(name, 80)}`);
  return DATA;
}

function pairsOf({
  elements,
}: Language.Ast.LetExpression['variableList'] | Language.Ast.RecordExpression['content']): Map<string, Node> {
  return new Map(elements.map(({ node: { key, value } }) => [nameOf(key), value]));
}

function nameOf({ literal }: { literal: string }): string {
  return literal.startsWith('#"') ? unquoted(literal.slice(1)) : literal;
}

function unquoted(literal: string): string {
  return literal.slice(1, -1).replaceAll('""', '"');
}

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'tokenRange' in value;
}
