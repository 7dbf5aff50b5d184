import { Passage, type Piece } from '../source/passage.js';
import { type Code, callOf, childrenOf, sourceOf } from './syntax.js';

const ESCAPES = new Map(Object.entries({ n: '\n', r: '\n', t: '\t', '\n': '', '\\': '\\', "'": "'", '"': '"' }));
const KEEPS_TEXT = new Set(['strip', 'lstrip', 'rstrip', 'format', 'lower', 'upper']);

/**
 * The text of an expression that builds a string. Whatever is filled in at run time becomes a {placeholder}:
 * variables are not looked up, since a pipeline or a later cell may change them.
 */
export function stringOf(code: Code | undefined): Passage | undefined {
  const pieces = code && piecesOf(code);
  return pieces && new Passage(pieces, code.cell.placeAt(code.node.from));
}

function piecesOf(code: Code): Piece[] | undefined {
  switch (code.node.name) {
    case 'String':
    case 'FormatString':
      return literal(code);
    case 'ContinuedString':
      return childrenOf(code).flatMap(orPlaceholder);
    case 'ParenthesizedExpression': {
      const [inner] = childrenOf(code);
      return inner && piecesOf(inner);
    }
    case 'BinaryExpression':
      return operated(code);
    case 'CallExpression':
      return called(code);
    default:
      return undefined;
  }
}

function operated(code: Code): Piece[] | undefined {
  const [left, operator, right] = childrenOf(code);
  const sign = operator && sourceOf(operator);
  if (!left || !right || (sign !== '+' && sign !== '%')) return undefined;
  const start = piecesOf(left);
  if (sign === '%') return start?.map(({ text, at }) => ({ text: text.replace(/%(\(\w+\))?[sdrf]/g, '{$&}'), at }));
  const end = piecesOf(right);
  return (start ?? end) && [...(start ?? placeholder(left)), ...(end ?? placeholder(right))];
}

function called(code: Code): Piece[] | undefined {
  const call = callOf(code);
  const [argument] = call?.positional ?? [];
  if (call?.method === 'dedent' && argument) return piecesOf(argument);
  const receiver = call?.receiver && piecesOf(call.receiver);
  if (!call || !receiver) return undefined;
  if (KEEPS_TEXT.has(call.method)) return receiver;
  if (call.method === 'join') {
    if (!argument || !/^(Array|Tuple)Expression$/.test(argument.node.name)) return undefined;
    return childrenOf(argument).flatMap((item, index) => [...(index > 0 ? receiver : []), ...orPlaceholder(item)]);
  }
  if (call.method !== 'replace') return undefined;
  const replaced = stringOf(argument)?.text;
  if (!replaced) return [...receiver, ...placeholder(code)];
  return receiver.map(({ text, at }) => ({ text: text.split(replaced).join(`{${replaced}}`), at }));
}

function orPlaceholder(code: Code): Piece[] {
  return piecesOf(code) ?? placeholder(code);
}

function placeholder(code: Code): Piece[] {
  const name = /^\{?([\w.]{1,60})\}?$/.exec(sourceOf(code))?.[1] ?? '…';
  return [{ text: `{${name}}`, at: code.cell.placeAt(code.node.from) }];
}

function literal(code: Code): Piece[] {
  const { node, cell } = code;
  const source = sourceOf(code);
  const [opening = '', prefix = '', quote = ''] = /^(\w*)("""|'''|"|')/.exec(source) ?? [];
  const between = (from: number, to: number): Piece[] =>
    cell.slice(from, to).map(({ text, at }) => ({
      text: /r/i.test(prefix) ? text : text.replace(/\\(.)/gs, (all, sign: string) => ESCAPES.get(sign) ?? all),
      at,
    }));
  const runs: Piece[][] = [];
  let from = node.from + opening.length;
  for (const hole of node.getChildren('FormatReplacement')) {
    runs.push(between(from, hole.from), placeholder({ node: hole, cell }));
    from = hole.to;
  }
  return [...runs.flat(), ...between(from, Math.max(from, node.to - (source.endsWith(quote) ? quote.length : 0)))];
}
