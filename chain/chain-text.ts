import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
  type YAMLError,
} from 'yaml';
import { MAX_CHAIN_BYTES } from '../engine/plan/chain.js';
import { InvalidChainError, invalid, type KeyPath } from '../engine/plan/invalid-chain.js';
import { inlineAnchors, isMergeKey, mergedMaps, type Refuse, TOO_DEEP } from './anchors.js';
import type { Including, TimedChain } from './includes.js';
import { checkNoCycle } from './includes.js';
import { exactNumber } from './parameters.js';
import { type ParsedChain, parseChainWith, type ReadIncluded } from './parse-chain.js';
import { OWN_FORMS } from './templates.js';
import { checkTime, type VariableOptions } from './variables.js';

/** A chain's YAML or JSON, read but not yet checked. */
export interface ChainSource {
  document: unknown;
  /** What its `lineage` is relative to. A chain that came with a run has none, so no path of its is ever read. */
  folder?: string;
  /** The file and line of a key. */
  placeOf?: (path: KeyPath) => string;
  /** Throws `InvalidChainError` if there is no chain of that name. */
  findIncluded?: (name: string) => ChainSource;
}

/** Parses a chain from YAML or JSON text. Throws `InvalidChainError`, with `file` and the line in each problem. */
export function parseChainText(text: string, options: VariableOptions & { file?: string } = {}): ParsedChain {
  return parseSource(readChainText(text, options.file ?? 'chain'), options);
}

export function parseSource(source: ChainSource, options: VariableOptions): ParsedChain {
  const { findIncluded } = source;
  checkTime(options);
  // By document, and then by what was asked of it.
  const parsed = new Map<unknown, Map<string, TimedChain>>();
  const parse = (
    { document, placeOf }: ChainSource,
    given: VariableOptions,
    within: Including[],
  ): ParsedChain & TimedChain => {
    const readIncluded: ReadIncluded = (name, by, forIncluded) => {
      const included = findIncluded?.(name);
      if (!included) throw invalid(`Only a chain file or a worker's chain can include "${name}".`);
      const path = [...within, { name: by, document }];
      checkNoCycle(path, name, included.document);
      const readings = parsed.get(included.document) ?? new Map<string, TimedChain>();
      const key = JSON.stringify(forIncluded.asked);
      const chain = readings.get(key) ?? parse(included, forIncluded, path);
      parsed.set(included.document, readings.set(key, chain));
      return chain;
    };
    try {
      return parseChainWith(document, given, readIncluded);
    } catch (error) {
      throw error instanceof InvalidChainError ? withPlaces(error, { placeOf }) : error;
    }
  };
  const { chain, target } = parse(source, options, []);
  return { chain, target };
}

export function withPlaces(
  { problems }: InvalidChainError,
  { placeOf }: Pick<ChainSource, 'placeOf'>,
): InvalidChainError {
  return new InvalidChainError(
    problems.map((problem) => ({ ...problem, place: problem.place ?? placeOf?.(problem.path) })),
  );
}

export function refusal(place: string, message: string): InvalidChainError {
  return new InvalidChainError([{ place, path: [], message }]);
}

export function tooLarge(file: string): InvalidChainError {
  return refusal(file, 'The file is over the limit of 1 MiB. Split the chain.');
}

export function readChainText(saved: string, file: string): ChainSource {
  if (saved.length > MAX_CHAIN_BYTES) throw tooLarge(file);
  // YAML counts a CR alone as a line break, but the library does not.
  const text = saved.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const placeAt = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const refuse: Refuse = (node, message) => refusal(placeAt(node.range?.[0] ?? 0), message);
  try {
    // The library's own check for repeated keys takes quadratic time.
    const yaml = parseDocument(text, {
      lineCounter,
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
      logLevel: 'error',
    });
    const [fault] = [...yaml.errors, ...yaml.warnings];
    if (fault) throw refusal(placeAt(fault.pos[0]), explainSyntax(fault, text));
    keepNumbersAsTyped(yaml);
    checkKeys(yaml, refuse);
    inlineAnchors(yaml, refuse);
    return { document: yaml.toJS(), placeOf: (path) => placeAt(offsetOf(yaml, path)) };
  } catch (error) {
    // The library recurses, so nesting by the thousand overflows the stack.
    throw error instanceof RangeError ? refusal(file, TOO_DEEP) : error;
  }
}

function checkKeys(yaml: Document, refuse: Refuse): void {
  visit(yaml, {
    Map(_, map) {
      const keys = new Set<string>();
      for (const { key } of map.items) {
        if (isMap(key) && map.flow)
          throw refuse(key, `{{ }} is another tool's template, and is not filled in here. ${OWN_FORMS}`);
        if (isCollection(key)) throw refuse(key, 'A key is a name, not a list or a mapping. Check the brackets.');
        if (!isScalar(key) || typeof key.value === 'symbol') continue;
        const name = String(key.value);
        if (keys.has(name)) throw refuse(key, `"${name}" is there twice. Rename or remove one.`);
        keys.add(name);
      }
    },
  });
}

// 007 and 1.10 are names as they stand, and would not survive as numbers. A parameter of 0.50 is still a number.
function keepNumbersAsTyped(yaml: Document): void {
  visit(yaml, {
    Scalar(role, node, parents) {
      if (typeof node.value !== 'number' || String(node.value) === node.source) return;
      const keys = parents.flatMap((parent) => (isPair(parent) && isScalar(parent.key) ? [parent.key.value] : []));
      // Just under `steps` or `targets`, "parameters" is the name of one.
      const above = keys.slice(keys[0] === 'steps' || keys[0] === 'targets' ? 2 : 0, -1);
      const isParameter = role !== 'key' && above.includes('parameters');
      node.value = (isParameter && exactNumber(node.source ?? '')) || node.source;
    },
  });
}

function explainSyntax({ code, message, pos: [at] }: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.slice(0, at).lastIndexOf('\n') + 1).split('\n', 1);
  if (text.startsWith('${', at - 1)) {
    return 'Inside { } or [ ], a value with ${name} needs quotes: { lakehouse: "lh_${env}" }.';
  }
  if (code === 'RESOURCE_EXHAUSTION') return TOO_DEEP;
  if (code === 'TAB_AS_INDENT') return 'YAML does not allow tabs for indentation. Use spaces.';
  if (code === 'MULTIPLE_DOCS') return 'The file holds more than one YAML document. Keep one chain to a file.';
  if (line.includes('\u00a0')) return 'This line has a no-break space, as from a web page. Type its spaces again.';
  if (/^\s*(```|\/\/)/.test(line)) return 'This line is neither YAML nor JSON. Remove it.';
  if (/\bcron: +[*@]/.test(line)) return 'A cron expression that begins with * or @ needs quotes: cron: "*/5 * * * *".';
  return `This is not valid YAML or JSON: ${message}. Check the indentation, and quote a value that holds : # * or @.`;
}

// The nearest key that is really in the file: a missing key is reported at the mapping that lacks it.
function offsetOf(yaml: Document, path: KeyPath): number {
  let node: unknown = yaml.contents;
  let offset = yaml.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = pairOf(node, String(step));
    const marker: unknown = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}

function pairOf(node: unknown, name: string): Pair | undefined {
  if (!isMap(node)) return undefined;
  return (
    node.items.find(({ key }) => isScalar(key) && String(key.value) === name) ??
    node.items
      .flatMap(({ key, value }) => (isMergeKey(key) ? mergedMaps(value) : []))
      .map((map) => pairOf(map, name))
      .find(Boolean)
  );
}
