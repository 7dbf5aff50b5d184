const WORDS: [RegExp, string][] = [
  [/--lakehouse PATH=NAME/g, '"lakehouse" on its folder under "lineage"'],
  [/(the )?--workspace( PATH=NAME)?/g, 'a "workspace" under "lineage"'],
  [/--exclude/g, '"exclude" under "lineage"'],
  [/, or name it with --id '.*'/g, ''],
  [/add --id \S+=NAME/g, 'add its folder to "lineage"'],
  [/to the paths/g, 'to "lineage"'],
];

/** The reader's advice names the flags of `mlvchain lineage`. A chain has keys for the same. */
export function inChainWords(message: string): string {
  return WORDS.reduce((text, [flag, key]) => text.replace(flag, key), message);
}
