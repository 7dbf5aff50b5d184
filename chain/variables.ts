import { z } from 'zod';
import { MAX_CHAIN_BYTES } from '../engine/plan/chain.js';
import {
  type ChainProblem,
  InvalidChainError,
  invalid,
  type KeyPath,
  MAX_SHOWN,
} from '../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../engine/plan/names.js';
import { parseFields } from './fields.js';
import { type Asked, ambiguities, toPassOn, type Values, valuesOf } from './included-variables.js';
import { includesChains } from './includes.js';
import { RUN_VARIABLES, runVariable, runVariableIn } from './run-time.js';
import { variablesSchema } from './schema.js';
import { OWN_FORMS, templateProblem } from './templates.js';
import { instantOf, timeField } from './times.js';
import { checkUnicode } from './unicode.js';
import { knownZone } from './zones.js';

export interface VariableOptions {
  target?: string;
  /** Stands in for `target`, in a chain that has targets. */
  defaultTarget?: string;
  vars?: Record<string, string | number | boolean>;
  /** The run's time, as a date, `today`, `yesterday` or an ISO 8601 time. Default: now. */
  at?: string;
  /** The zone of the run's date. Default: that of the chain's schedule, or UTC. */
  timeZone?: string;
  /** @internal Values for those of these variables that the chain has. */
  asked?: Record<string, Asked>;
}

export interface FillOptions extends VariableOptions {
  /** The chain that includes this one, and whose target `defaultTarget` is. */
  targetOf?: string;
}

export interface Filled {
  filled: unknown;
  target?: string;
  /** The keys that use the run's time. */
  timedKeys: KeyPath[];
  /** The names under `views`, which are the only keys that take variables, by how they are written. */
  viewNames: Map<string, string>;
  /** The variables that the chain declares or uses. */
  known: Set<string>;
  /** For the chains that it includes. */
  asked?: Record<string, Asked>;
  /** Call it with the variables and the target that those chains have, since a run may ask for theirs too. */
  checkOverrides(theirVariables: string[], theirTarget: string | undefined): void;
}

const REFERENCE = /\$\{'([^']*)'\}|\$(\$?)\{([^${}]*)(\}?)/g;
const MAX_DEPTH = 12;
// These say which chain a run belongs to, and what its time is.
const TIMELESS_KEYS = ['name', 'schedule', 'dueBy', 'lineage', 'views'];
const withZone = z.object({ schedule: z.object({ timeZone: z.string() }) });
const withTime = z.object({ at: timeField.optional() });

/** The run's time is no part of a chain, so a fault in it has no file or line. */
export function checkTime({ at }: VariableOptions): string | undefined {
  return parseFields(withTime, { at }).at;
}

/** Fills in every `${name}`, unsets empty values, and drops the `x-` keys that only hold YAML anchors. */
export function fillVariables(document: Record<string, unknown>, options: FillOptions): Filled {
  checkUnicode({ vars: options.vars });
  const { vars, targets } = parseFields(variablesSchema, document);
  const includes = includesChains(document);
  const targetNames = Object.keys(targets ?? {});
  const target = includes && targetNames.length === 0 ? undefined : chooseTarget(targetNames, options);
  const layers = {
    chain: typeof document.name === 'string' ? document.name : 'chain',
    defaults: new Map(Object.entries(vars ?? {})),
    ofTarget: new Map(Object.entries((target && targets?.[target]) || {})),
    ofRun: new Map(Object.entries(options.vars ?? {})),
    asked: options.asked ?? {},
  };
  const values = valuesOf(layers);
  const known = new Set(Object.keys(vars ?? {}));
  const problems: ChainProblem[] = [];
  let room = MAX_CHAIN_BYTES;
  const at = checkTime(options) ?? new Date().toISOString();
  const timedKeys: KeyPath[] = [];
  const fromRunTime = new Map<string, ReturnType<typeof runVariable>>();

  function fillRunTime(reference: string, base: string, path: KeyPath): ReturnType<typeof runVariable> {
    if (values.has(base))
      return { problem: `"${base}" is a variable of this chain, so it cannot be moved. Rename it.` };
    if (TIMELESS_KEYS.includes(`${path[0]}`)) return { problem: `${path[0]} cannot depend on the run's time.` };
    timedKeys.push(path);
    let result = fromRunTime.get(reference);
    if (!result) {
      const written = withZone.safeParse(document).data?.schedule.timeZone ?? 'UTC';
      // A zone that is not known is reported with the rest of the schedule.
      const timeZone = options.timeZone ?? knownZone(fillText(written, ['schedule', 'timeZone'], []).trim());
      result = runVariable(reference, instantOf(at, timeZone), timeZone);
      fromRunTime.set(reference, result);
    }
    return result;
  }

  function spend(size: number, depth: number): void {
    room -= size + 1;
    if (room < 0) throw invalid('With its variables and anchors filled in, the chain is over 1 MiB. Split it.');
    if (depth > MAX_DEPTH) throw invalid('The chain is nested too deeply. Check for an anchor that holds itself.');
  }

  function expand(name: string, from: Values, within: string[] = []): string | undefined {
    const text = within.includes(name) ? undefined : from.get(name)?.toString();
    spend(text?.length ?? 0, within.length);
    return text?.replace(REFERENCE, (whole: string, _literal, escaped: string, inner: string, closed: string) =>
      closed && !escaped ? (expand(inner.trim(), from, [...within, name]) ?? whole) : whole,
    );
  }

  function fillText(text: string, path: KeyPath, within: string[]): string {
    spend(text.length, within.length);
    const template =
      path.at(-1) !== 'description' || path.includes('parameters')
        ? templateProblem(text.replace(REFERENCE, '…'), (name) => values.has(name))
        : undefined;
    if (template) problems.push({ path, message: template });
    return text.replace(
      REFERENCE,
      (whole: string, literal: string | undefined, escaped: string, spaced: string, closed: string, offset: number) => {
        if (literal !== undefined) return literal;
        if (escaped) return whole.slice(1);
        const name = spaced.trim();
        const value = values.get(name);
        const base = values.has(name) ? undefined : runVariableIn(name);
        known.add(name);
        if (problems.length >= MAX_SHOWN) throw new InvalidChainError(problems);
        if (text.startsWith('${{', offset)) {
          const cause = '"${{ }}" is an expression of GitHub Actions or Azure Pipelines, and is not filled in here';
          problems.push({ path, message: `${cause}. ${OWN_FORMS} If the text is meant, write $\${{.` });
        } else if (!closed)
          problems.push({ path, message: `"${whole}" has no closing }. Write $\${ for a plain \${.` });
        else if (within.includes(name)) throw invalid(`The variable "${name}" refers to itself.`, ['vars', name]);
        else if (value !== undefined && value !== null) return fillText(String(value), path, [...within, name]);
        else if (base) {
          const result = fillRunTime(name, base, path);
          if ('value' in result) return result.value;
          problems.push({ path, message: result.problem });
        } else if (name.startsWith('run.') && !values.has(name)) {
          const fix = `A run's time is ${RUN_VARIABLES.map((some) => `\${${some}}`).join(' or ')}, as in \${run.date - 1d | yyyyMMdd}`;
          problems.push({
            path,
            message: `Unknown variable "${name}". ${fix}. Set any other under vars, or with --var.`,
          });
        } else {
          const cause = values.has(name)
            ? `The variable "${name}" has no value.`
            : `Unknown variable "${name}". ${values.size > 0 ? suggestion(name, [...values.keys()]) : 'None is set.'}`;
          problems.push({ path, message: `${cause} Set it under vars, in a target, or with --var.` });
        }
        return whole;
      },
    );
  }

  function fill(value: unknown, path: KeyPath): unknown {
    if (typeof value === 'string') return fillText(value, path, []);
    spend(String(path.at(-1) ?? '').length, path.length);
    if (Array.isArray(value)) return value.map((entry, index) => fill(entry, [...path, index]));
    if (typeof value !== 'object' || value === null) return value;
    if (Object.hasOwn(value, '__proto__')) throw invalid('"__proto__" cannot be a name. Choose another.', path);
    // An empty step, parameter or limit is a mistake to report, where an empty `dependsOn:` just means none.
    const keepsEmpty =
      path.length === 1
        ? ['steps', 'views'].includes(`${path[0]}`)
        : ['parameters', 'quality', 'unique'].includes(`${path[2]}`);
    const entries = Object.entries(value).filter(([, entry]) => entry !== undefined);
    // The key of an empty value stays, so that an unknown one is still reported.
    return Object.fromEntries(
      entries.map(([key, entry]) => [key, fill(entry, [...path, key]) ?? (keepsEmpty ? null : undefined)]),
    );
  }

  const body = Object.entries(document).filter(([key]) => !/^(vars$|targets$|\$export$|x-)/.test(key));
  const filled = fill(Object.fromEntries(body), []);
  const entries = typeof document.views === 'object' ? Object.keys(document.views ?? {}) : [];
  const viewNames = new Map(entries.map((name) => [name, fillText(name, ['views', name], [])]));

  // A misspelt override would otherwise leave a production run pointing at the default workspace.
  function strayOverrides(): ChainProblem[] {
    const overrides = [
      ...[...layers.ofTarget.keys()].map((name) => ({ name, path: ['targets', `${target}`, name] })),
      ...[...layers.ofRun.keys()].map((name) => ({ name, path: [] })),
    ];
    return overrides
      .filter(({ name }) => !known.has(name))
      .slice(0, MAX_SHOWN)
      .map(({ name, path }) => ({
        path,
        message: `The chain has no variable "${name}". ${suggestion(name, [...known])}`,
      }));
  }

  function checkOverrides(theirVariables: string[], theirTarget: string | undefined): void {
    if ((target ?? theirTarget) === undefined) chooseTarget([], options);
    for (const name of theirVariables) known.add(name);
    const strays = strayOverrides();
    if (strays.length > 0) throw new InvalidChainError(strays);
  }

  problems.push(...ambiguities(layers, expand), ...(includes ? [] : strayOverrides()));
  if (problems.length > 0) throw new InvalidChainError(problems);
  return {
    filled,
    target,
    timedKeys,
    viewNames,
    known,
    asked: includes ? toPassOn(layers, expand) : undefined,
    checkOverrides,
  };
}

function chooseTarget(targets: string[], options: FillOptions): string | undefined {
  const wanted = options.target ?? (targets.length > 0 ? options.defaultTarget : undefined);
  if (wanted === undefined) return undefined;
  const [target, other] = sameNames(wanted, targets);
  if (target !== undefined && other === undefined) return target;
  const origin = options.targetOf
    ? `from "${options.targetOf}", which includes this chain`
    : 'the default, from MLVCHAIN_TARGET';
  const from = options.target === undefined ? ` (${origin})` : '';
  throw invalid(`Unknown target "${wanted}"${from}. ${suggestion(wanted, targets)}`, ['targets']);
}
