import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { z } from 'zod';
import { realId } from './cells.js';
import { parseJson, readText } from './files.js';

export const platformSchema = z.object({
  metadata: z.object({ displayName: z.string() }),
  config: z.object({ logicalId: z.string().nullish() }).nullish(),
});

const shortcutsSchema = z.array(
  z.object({
    name: z.string(),
    path: z.string(),
    target: z.object({
      oneLake: z.object({ path: z.string(), itemId: z.string(), artifactType: z.string().nullish() }).nullish(),
    }),
  }),
);

export interface ShortcutTarget {
  /** Undefined for the lakehouse that holds the shortcut. */
  itemId?: string;
  path: string[];
}

export interface Shortcut {
  /** Such as Tables/dbo/orders. */
  path: string[];
  /** Undefined when it leads to anything but a lakehouse, since only a lakehouse holds views. */
  target?: ShortcutTarget;
}

export interface LakehouseItem {
  name: string;
  logicalId?: string;
  shortcuts: Shortcut[];
}

/** Reads a `NAME.Lakehouse` folder of Fabric's git format. */
export async function readLakehouseItem(folder: string): Promise<LakehouseItem> {
  const read = async <T>(name: string, schema: z.ZodType<T>): Promise<T | undefined> => {
    const file = join(folder, name);
    return existsSync(file) ? parseJson(await readText(file), schema, `${file}: The file`) : undefined;
  };
  const platform = await read('.platform', platformSchema);
  const shortcuts = (await read('shortcuts.metadata.json', shortcutsSchema)) ?? [];
  return {
    name: platform?.metadata.displayName ?? basename(resolve(folder)).replace(/\.lakehouse$/i, ''),
    logicalId: realId(platform?.config?.logicalId),
    shortcuts: shortcuts.map(({ name, path, target: { oneLake } }) => ({
      path: [...segments(path), name],
      target:
        oneLake && /^lakehouse$/i.test(oneLake.artifactType ?? 'Lakehouse')
          ? { itemId: realId(oneLake.itemId), path: segments(oneLake.path) }
          : undefined,
    })),
  };
}

export function segments(path: string): string[] {
  return path.split('/').filter((segment) => segment !== '');
}
