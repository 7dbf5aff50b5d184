// A small derived chain, on a worker that has its folder.
import { dirname } from 'node:path';
import { tenantFor } from '../../cli/fabric/emulated-tenant.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { QUICK } from '../support/world.js';
import { chainOver } from '../views/derived.js';
import { viewsFile } from '../views/repository.js';

export const BROKEN = { errorCode: 'MLV_SCHEMA_MISMATCH', message: 'A column is missing.' };
export const SHOP = {
  'silver.orders': ['raw.orders'],
  'silver.visits': ['raw.visits'],
  'silver.stores': ['raw.stores'],
  'silver.sales': ['silver.orders', 'silver.stores'],
  'gold.daily': ['silver.sales'],
  'gold.traffic': ['silver.visits'],
};

/** The worker has the file's folder. `refreshed()` gives what Fabric has refreshed since it was last called. */
export async function serve(world, file: string, activities = {}) {
  const { chain } = await loadChainFile(file);
  const opened = await world({
    emulator: { workspaces: tenantFor([chain]) },
    activities: { chains: dirname(file), ...activities },
  });
  const { fabric } = opened;
  const items = Object.values(tenantFor([chain])).flatMap((all) => [...all.lakehouses, ...all.semanticModels]);
  const names = new Map(items.map(({ name }) => [fabric.item(name).id, name]));
  let seen = 0;
  const refreshed = (): string[] => {
    const jobs = fabric.jobs.slice(seen);
    seen = fabric.jobs.length;
    const done = ({ itemId, views, status }) =>
      views?.length > 0 || status !== 'Completed'
        ? views.filter(({ status }) => status === 'refreshed').map(({ name }) => `${names.get(itemId)}.${name}`)
        : [names.get(itemId)];
    return jobs
      .flatMap(done)
      .map((name) => name.replace('.dbo.', '.'))
      .sort();
  };
  const commit = (table: string) => {
    const [lakehouse, ...rest] = table.split('.');
    fabric
      .item(lakehouse)
      .table(rest.length > 1 ? rest.join('.') : `dbo.${rest}`)
      .commit();
  };
  return { ...opened, file, refreshed, commit };
}

export const shop = (world, keys = {}, beside = {}, views = SHOP, activities = {}) =>
  serve(world, chainOver(viewsFile(views), { defaults: QUICK, ...keys }, beside), activities);

export async function currentShop(...options: Parameters<typeof shop>) {
  const here = await shop(...options);
  const { status } = await here.run('test');
  if (status !== 'succeeded') throw new Error(`The first run ${status}.`);
  here.refreshed();
  return here;
}
