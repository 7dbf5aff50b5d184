import { InputError } from '../diagnostics.js';
import { type Location, locationText } from '../location.js';
import { foldCase } from '../names.js';
import { splitLines } from '../source/source-text.js';
import type { Formula, ModelDefinition, ModelTable, Partition } from './definition.js';

/** An object such as `table Sales`, or a property such as `mode: import`. */
interface Entry {
  keyword: string;
  name: string;
  /** What follows its colon or equals sign. */
  value: Formula;
  at: Location;
  children: Entry[];
}

const DECLARATION = /^(ref\s+\w+|\w+)\s*(?::(.*)|('(?:[^']|'')*'|[^=]*)\s*(=.*)?)$/s;
const FENCE = '```';

/** Reads the files of a model's `definition` folder, given as their texts by path. */
export function readTmdl(files: ReadonlyMap<string, string>): ModelDefinition {
  const top = [...files].flatMap(([file, text]) => entriesOf(file, text));
  // Whatever belongs to the model may also be indented below it.
  const entries = top.flatMap((entry) => (entry.keyword === 'model' ? entry.children : [entry]));
  const tables = new Map<string, ModelTable>();
  // A table may be spread over several files. One that is only listed has no partition, and so is reported.
  for (const { name, at, children } of [...all(entries, 'table'), ...all(entries, 'ref table')]) {
    const table = tables.get(foldCase(name)) ?? { name, at, partitions: [] };
    tables.set(foldCase(name), table);
    table.partitions.push(...all(children, 'partition').map(partitionOf));
    table.partitions.push(...all(children, 'calculationgroup').map(() => ({ kind: 'calculationGroup', at })));
    table.refreshPolicy ??= all(all(children, 'refreshpolicy')[0]?.children ?? [], 'sourceexpression')[0]?.value;
  }
  return {
    tables: [...tables.values()],
    expressions: new Map(all(entries, 'expression').map(({ name, value }) => [name, value])),
  };
}

function all(entries: readonly Entry[], keyword: string): Entry[] {
  return entries.filter((entry) => entry.keyword === keyword);
}

function partitionOf({ value, at, children }: Entry): Partition {
  const [source] = all(children, 'source');
  const property = (keyword: string): string | undefined => {
    const [entry] = all(source?.children ?? [], keyword);
    return entry && unquoted(entry.value.text);
  };
  return {
    kind: value.text,
    at,
    formula: source?.value,
    entityName: property('entityname'),
    schemaName: property('schemaname'),
    expressionSource: property('expressionsource'),
  };
}

function entriesOf(file: string, text: string): Entry[] {
  const lines = splitLines(text);
  const top: Entry[] = [];
  const open: { indent: number; entry: Entry }[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? '';
    const at = { file, line: index + 1 };
    const indent = indentOf(line);
    if (line.trim() === '' || line.trim().startsWith('//')) continue;
    const [, keyword, property, name = '', assigned] = DECLARATION.exec(line.trim()) ?? [];
    if (keyword === undefined) throw notTmdl(at, 'The line is neither an object nor a property');
    let value = { text: (property ?? assigned?.slice(1) ?? '').trim(), at };
    if (assigned !== undefined && (value.text === '' || value.text === FENCE)) {
      const fenced = value.text === FENCE;
      const end = fenced ? closingFence(lines, at) : endOfBlock(lines, index + 1, indent);
      value = { text: lines.slice(index + 1, end).join('\n'), at: { file, line: index + 2 } };
      index = fenced ? end : end - 1;
    }
    const entry: Entry = {
      keyword: keyword.toLowerCase().replace(/\s+/, ' '),
      name: unquoted(name.trim()),
      value,
      at,
      children: [],
    };
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    (open.at(-1)?.entry.children ?? top).push(entry);
    open.push({ indent, entry });
  }
  return top;
}

/** An expression is indented deeper than the properties that follow it, so its first line sets its depth. */
function endOfBlock(lines: readonly string[], start: number, outer: number): number {
  let depth: number | undefined;
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] ?? '';
    if (line.trim() === '') continue;
    // Its own text may be indented further, with spaces after the tabs.
    depth ??= Math.max(outer + 1, Math.min(indentOf(line), outer + 8));
    if (indentOf(line) < depth) return index;
  }
  return lines.length;
}

function closingFence(lines: readonly string[], at: Location): number {
  for (let index = at.line; index < lines.length; index++) if (lines[index]?.trim() === FENCE) return index;
  throw notTmdl(at, `The ${FENCE} is never closed`);
}

function indentOf(line: string): number {
  return (/^[ \t]*/.exec(line)?.[0] ?? '').replaceAll('\t', '    ').length;
}

function unquoted(text: string): string {
  const [, quote, inner] = /^(['"])(.*)\1$/s.exec(text) ?? [];
  return quote === undefined || inner === undefined ? text : inner.replaceAll(quote + quote, quote);
}

function notTmdl(at: Location, problem: string): InputError {
  return new InputError(`${locationText(at)}: ${problem}. Fix it, or export the model from Fabric again.`);
}
