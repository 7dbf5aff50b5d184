/** Release 0.2.0 left this to the workflow. */
export function hasOtherSources(versions: Record<string, unknown>, sources: readonly { key: string }[]): boolean {
  const keys = new Set(sources.map(({ key }) => key));
  return Object.keys(versions).length !== keys.size || [...keys].some((key) => versions[key] === undefined);
}
