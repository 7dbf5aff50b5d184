import { isAbsolute, relative, resolve, sep } from 'node:path';
import { foldCase, mayBeSameWorkspace, withoutVariables } from './names.js';
import type { Shortcut } from './source/lakehouse-item.js';

export interface Lakehouse {
  /** As first written. It is an id where no name is known. */
  name: string;
  /** Unique: the name, with the workspace before it if two workspaces have a lakehouse of this name. */
  label: string;
  /** It may hold a chain's variables. */
  workspace?: string;
  workspaceIds: Set<string>;
  /** Set if its folder, a view in it or --id shows that it exists. A name that is only read may be a mistake. */
  exists?: boolean;
  /** By lower-case path. Undefined if the lakehouse's own folder was not among the files. */
  shortcuts?: Map<string, Shortcut>;
}

/** A value for the files under `path`, or for all if there is none. */
export interface ForPath {
  path?: string;
  value: string;
}

/** The value whose path is nearest above `file`. */
export function valueFor(file: string, choices: readonly ForPath[]): string | undefined {
  const holds = (path: string): boolean => {
    const rest = relative(path, file);
    return rest.split(sep)[0] !== '..' && !isAbsolute(rest);
  };
  const length = ({ path }: ForPath): number => (path === undefined ? 0 : resolve(path).length);
  return choices
    .filter(({ path }) => path === undefined || holds(path))
    .sort((a, b) => length(a) - length(b))
    .at(-1)?.value;
}

/**
 * The lakehouses that the files mention. Ids differ between a team's workspaces and between git and Fabric, so a
 * lakehouse is known by its name. Only workspaces that are named tell two of one name apart.
 */
export class Lakehouses {
  readonly #byName = new Map<string, Lakehouse[]>();
  readonly #byId = new Map<string, Lakehouse>();

  /** Every pair of workspace and name must be declared before the first call of `named`. */
  declare(name: string, workspace: string | undefined): Lakehouse {
    const sameName = this.#byName.get(foldCase(name)) ?? [];
    const known = sameName.find((other) => foldCase(other.workspace ?? '') === foldCase(workspace ?? ''));
    if (known) return known;
    const lakehouse: Lakehouse = { name, label: name, workspace, workspaceIds: new Set() };
    for (const other of sameName) {
      for (const each of [other, lakehouse]) each.label = `${each.workspace}/${each.name}`;
    }
    this.#byName.set(foldCase(name), [...sameName, lakehouse]);
    return lakehouse;
  }

  /** Undefined if several have this name and none is in `workspace`. */
  named(name: string, workspace: string | undefined): Lakehouse | undefined {
    const [only, ...others] = this.#byName.get(foldCase(name)) ?? [this.declare(name, undefined)];
    return others.length === 0 ? only : this.inWorkspace(name, workspace ?? '');
  }

  /** The exact name of a workspace wins. Among names with variables, the one with the most fixed text does. */
  inWorkspace(name: string, workspace: string): Lakehouse | undefined {
    const fit = ({ workspace: own = '' }: Lakehouse): number =>
      foldCase(own) === foldCase(workspace) ? Number.MAX_SAFE_INTEGER : withoutVariables(own).length;
    return this.allNamed(name)
      .filter((lakehouse) => mayBeSameWorkspace(lakehouse.workspace ?? '', workspace))
      .sort((a, b) => fit(b) - fit(a))[0];
  }

  all(): Lakehouse[] {
    return [...this.#byName.values()].flat();
  }

  allNamed(name: string): readonly Lakehouse[] {
    return this.#byName.get(foldCase(name)) ?? [];
  }

  has(name: string): boolean {
    return this.#byName.has(foldCase(name));
  }

  addId(id: string | undefined, lakehouse: Lakehouse | undefined): void {
    if (id && lakehouse && !this.#byId.has(foldCase(id))) this.#byId.set(foldCase(id), lakehouse);
  }

  withId(id: string): Lakehouse | undefined {
    return this.#byId.get(foldCase(id));
  }
}
