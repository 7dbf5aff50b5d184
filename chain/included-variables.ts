// What a run asks of the variables of the chains that it includes.

import type { ChainProblem } from '../engine/plan/invalid-chain.js';

export type Values = ReadonlyMap<string, string | number | boolean | null>;

/** A value that a target or the run gave, in place of a default. */
export interface Asked {
  /** With the including chain's variables filled in, since the included one has others. */
  value: string;
  /** The run gave it itself, so it wins over the included chain's own target. */
  direct: boolean;
  /** The default in the nearest including chain that has one. */
  usual?: { chain: string; value: string };
}

export interface Layers {
  chain: string;
  defaults: Values;
  ofTarget: Values;
  ofRun: Values;
  asked: Record<string, Asked>;
}

/** A variable's value with the other variables filled in, but not the run's time. */
type Expand = (name: string, values: Values) => string | undefined;

export function valuesOf({ defaults, ofTarget, ofRun, asked }: Layers): Values {
  const passed = (direct: boolean): [string, string][] =>
    Object.entries(asked).flatMap(([name, one]) => (one.direct === direct ? [[name, one.value]] : []));
  return new Map([...defaults, ...passed(false), ...ofTarget, ...passed(true), ...ofRun]);
}

export function toPassOn(layers: Layers, expand: Expand): Record<string, Asked> {
  const { chain, defaults, ofTarget, ofRun, asked } = layers;
  const values = valuesOf(layers);
  const entries = [...values.keys()].flatMap((name): [string, Asked][] => {
    const [value, usual] = [expand(name, values), expand(name, defaults)];
    // A default that holds a variable changes with it.
    const isAsked = ofTarget.has(name) || ofRun.has(name) || Object.hasOwn(asked, name) || value !== usual;
    if (!isAsked || value === undefined) return [];
    const direct = ofRun.has(name) || asked[name]?.direct === true;
    return [[name, { value, direct, usual: usual === undefined ? asked[name]?.usual : { chain, value: usual } }]];
  });
  return Object.fromEntries(entries);
}

/** Two chains that give a name different defaults may mean different things by it, such as their own workspaces. */
export function ambiguities({ defaults, ofTarget, asked }: Layers, expand: Expand): ChainProblem[] {
  return Object.entries(asked).flatMap(([name, { value, direct, usual }]) => {
    const own = expand(name, defaults);
    if (!usual || own === undefined || [value, usual.value].includes(own) || (ofTarget.has(name) && !direct)) return [];
    const cause = `The run sets "${name}" to "${value}", but its default is "${own}" here and "${usual.value}" in "${usual.chain}", which includes this chain`;
    const inTarget = direct ? '' : ', or set it in the same target of this chain';
    const fix = `If they are one variable, give them one default${inTarget}. If not, rename one.`;
    return [{ path: ['vars', name], message: `${cause}. ${fix}` }];
  });
}
