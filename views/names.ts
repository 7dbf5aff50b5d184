// A workspace's name from --workspace may hold a chain's variables, as in "Core ${env}". SQL names it in full.

const VARIABLE = /(?<!\$)\$\{\s*([^${}\s][^${}]*?)\s*\}/g;

export function variablesIn(text: string): string[] {
  return [...text.matchAll(VARIABLE)].map(([, name = '']) => name);
}

export function withoutVariables(text: string): string {
  return text.replace(VARIABLE, '');
}

/** "Core env" for "Core ${env}". A step's name is a key of the chain, where variables are not filled in. */
export function withVariableNames(text: string): string {
  return text.replace(VARIABLE, '$1');
}

export function withDefaults(text: string, values: Record<string, unknown>): string {
  return text.replace(VARIABLE, (whole, name: string) => String(values[name] ?? whole));
}

export function foldCase(name: string): string {
  return name.normalize().toLowerCase();
}

/** Whether the two are the same name, or one is what the other gives for some values of its variables. */
export function mayBeSameWorkspace(a: string, b: string): boolean {
  return foldCase(a) === foldCase(b) || matches(a, b) || matches(b, a);
}

function matches(pattern: string, name: string): boolean {
  // A name that is nothing but variables would match every workspace.
  if (variablesIn(name).length > 0 || withoutVariables(pattern).trim() === '') return false;
  const literals = foldCase(pattern)
    .split(VARIABLE)
    .filter((_, index) => index % 2 === 0)
    .map((literal) => literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(`^${literals.join('.*')}$`).test(foldCase(name));
}
