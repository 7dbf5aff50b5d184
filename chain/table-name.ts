/** A table as Spark SQL names it. Without a lakehouse or a workspace, it is in the step's own. */
export interface TableName {
  workspace?: string;
  lakehouse?: string;
  schema: string;
  table: string;
}

const FORMS = 'Write schema.table, lakehouse.schema.table or workspace.lakehouse.schema.table';
// Spark wants backticks around a space or a dash too. Here only a dot is ambiguous, and a variable may bring in the others.
const PART = /\s*(?:`((?:[^`]|``)*)`\s*|([^.`]*))(\.|$)/y;

/** The parts between the dots, without their backticks. */
export function nameParts(text: string): string[] | { problem: string } {
  const parts: string[] = [];
  const pattern = new RegExp(PART);
  for (let more = true; more; ) {
    const match = pattern.exec(text);
    if (!match) return { problem: 'Backticks go around a whole part of the name, as in `Sales EU`.lh.dbo.orders.' };
    parts.push(match[1]?.replaceAll('``', '`') ?? match[2]?.trim() ?? '');
    more = match[3] === '.';
  }
  return parts.some((part) => part.trim() === '') ? { problem: `A part of the name is empty. ${FORMS}.` } : parts;
}

export function parseTableName(text: string): TableName | { problem: string } {
  const parts = nameParts(text);
  if ('problem' in parts) return parts;
  const [table, schema, lakehouse, workspace, ...extra] = parts.reverse();
  if (table === undefined || schema === undefined) return { problem: `The name has no schema. ${FORMS}.` };
  if (extra.length > 0) {
    return { problem: `The name has more than four parts. ${FORMS}, with backticks around a part that has a dot.` };
  }
  if ([schema, table].some((part) => /^\.{1,2}$|[/\\\p{Cc}]/u.test(part))) {
    return { problem: 'A schema or table cannot be only dots, or have a slash or a control character in its name.' };
  }
  return { ...(workspace && { workspace }), ...(lakehouse && { lakehouse }), schema, table };
}

export function formatTableName({ workspace, lakehouse, schema, table }: TableName): string {
  return [workspace, lakehouse, schema, table]
    .filter((part) => part !== undefined)
    .map((part) => (/^\w+$/.test(part) ? part : `\`${part.replaceAll('`', '``')}\``))
    .join('.');
}
