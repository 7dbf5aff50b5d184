import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from 'yaml';
import { MAX_CHAIN_BYTES } from '../chain/chain.js';
import { InvalidChainError, type KeyPath } from '../chain/invalid-chain.js';
import { type ParsedChain, parseChain } from '../chain/parse-chain.js';
import type { VariableOptions } from '../chain/variables.js';

/** A chain's YAML or JSON, read but not yet checked. */
export interface ChainSource {
  document: unknown;
  /** The file and line of a key. */
  placeOf?: (path: KeyPath) => string;
}

// Enough for every step of the largest chain to use several anchors, yet too few for anchors that multiply.
const MAX_ALIAS_COUNT = 20_000;

/** Parses a chain from YAML or JSON text. Throws `InvalidChainError`, with `file` and the line in each problem. */
export function parseChainText(text: string, options: VariableOptions & { file?: string } = {}): ParsedChain {
  return parseSource(readChainText(text, options.file ?? 'chain'), options);
}

export function parseSource({ document, placeOf }: ChainSource, options: VariableOptions): ParsedChain {
  try {
    return parseChain(document, options);
  } catch (error) {
    if (!(error instanceof InvalidChainError)) throw error;
    throw new InvalidChainError(error.problems.map((problem) => ({ ...problem, place: placeOf?.(problem.path) })));
  }
}

export function refusal(place: string, message: string): InvalidChainError {
  return new InvalidChainError([{ place, path: [], message }]);
}

export function tooLarge(file: string): InvalidChainError {
  return refusal(file, 'The file is over the limit of 1 MiB. Split the chain.');
}

export function readChainText(text: string, file: string): ChainSource {
  if (text.length > MAX_CHAIN_BYTES) throw tooLarge(file);
  const lineCounter = new LineCounter();
  // The library's own check for repeated keys takes quadratic time.
  const yaml = parseDocument(text, {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error',
  });
  const placeAt = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;

  const [fault] = [...yaml.errors, ...yaml.warnings];
  if (fault) {
    const line = text.split('\n')[lineCounter.linePos(fault.pos[0]).line - 1] ?? '';
    throw refusal(placeAt(fault.pos[0]), explainSyntax(fault, line));
  }
  checkNodes(yaml, placeAt);
  keepNumbersAsTyped(yaml);
  try {
    return {
      document: yaml.toJS({ maxAliasCount: MAX_ALIAS_COUNT }),
      placeOf: (path) => placeAt(offsetOf(yaml, path)),
    };
  } catch (error) {
    throw refusal(
      file,
      `The anchors cannot be filled in: ${error instanceof Error ? error.message : error}. Simplify them.`,
    );
  }
}

function checkNodes(yaml: Document, placeAt: (offset: number) => string): void {
  const anchors = new Set<string | undefined>();
  const refuse = (node: Node, message: string): Error => refusal(placeAt(node.range?.[0] ?? 0), message);
  visit(yaml, {
    Node(_, node, parents) {
      if (parents.length > 40)
        throw refuse(node, 'The chain is nested too deeply. Check the brackets and indentation.');
      if (!isAlias(node)) anchors.add(node.anchor);
      else if (!anchors.has(node.source))
        throw refuse(node, `No anchor &${node.source} stands above this. Move it up.`);
      const keys = new Set<string | undefined>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (!isScalar(key) || key.source === '<<') continue;
        if (keys.has(key.source)) throw refuse(key, `"${key.source}" is there twice. Rename or remove one.`);
        keys.add(key.source);
      }
    },
  });
}

// 007 and 1.10 are names as they stand, and would not survive as numbers. A parameter of 0.50 is still a number.
function keepNumbersAsTyped(yaml: Document): void {
  visit(yaml, {
    Scalar(_, node, parents) {
      if (typeof node.value !== 'number' || String(node.value) === node.source) return;
      const owner = parents.at(-3);
      const isParameter = isPair(owner) && isScalar(owner.key) && owner.key.value === 'parameters';
      if (!isParameter || !/^-?\d+\.\d+$/.test(node.source ?? '')) node.value = node.source;
    },
  });
}

function explainSyntax(fault: { code: string; message: string }, line: string): string {
  if (/[{[](?:[^"']|"[^"]*"|'[^']*')*?\$\{/.test(line.slice(0, 500))) {
    return 'Inside { } or [ ], a value with ${name} needs quotes: { lakehouse: "lh_${env}" }.';
  }
  if (fault.code === 'TAB_AS_INDENT') return 'YAML does not allow tabs for indentation. Use spaces.';
  if (fault.code === 'MULTIPLE_DOCS') return 'The file holds more than one YAML document. Keep one chain to a file.';
  return `This is not valid YAML: ${fault.message}. Check the indentation, and quote a value that holds : # * or @.`;
}

// The nearest key that is really in the file: a missing key is reported at the mapping that lacks it.
function offsetOf(yaml: Document, path: KeyPath): number {
  let node: unknown = yaml.contents;
  let offset = yaml.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(yaml);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const marker: unknown = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
