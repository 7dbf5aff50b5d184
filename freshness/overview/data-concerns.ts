// What needs a person in the data itself: a breach, and a source that cannot be read.

import type { Item } from '../../engine/plan/item.js';
import { portalUrl } from '../../engine/plan/portal.js';
import { cut, shellWord } from '../../engine/text/text.js';
import { someMessages, type ViewBreach } from '../holds.js';
import type { Concern } from './overview.js';
import type { ChainSight } from './rows.js';

// An identity without access to a lakehouse cannot read any of its tables.
const UNREADABLE_PER_LAKEHOUSE = 3;

/** Each once, however many chains it concerns. */
export function dataConcerns(sights: readonly ChainSight[], recordLink: (itemId: string) => string | null): Concern[] {
  const breaches = new Map<string, { item: Item; view: string; found: ViewBreach[]; rows: Set<string> }>();
  const unreadable = new Map<string, { item: Item; whys: Set<string>; rows: Set<string> }>();
  for (const { needs, nameOf, problem } of sights) {
    for (const { standing } of problem ? [] : needs.values()) {
      const { node, causes, held } = standing;
      const row = nameOf(node, node.work ? node.work.views?.[0] : node.view?.name);
      for (const { item, breaches: all } of [
        { item: node.item, breaches: standing.breaches },
        ...(held ? [held] : []),
      ]) {
        for (const view of new Set(all.map((breach) => breach.view))) {
          const key = `${item.itemId}/${view}`;
          const rows = (breaches.get(key)?.rows ?? new Set<string>()).add(row);
          breaches.set(key, { item, view, found: all.filter((breach) => breach.view === view), rows });
        }
      }
      for (const { why, source } of causes.filter(({ kind }) => kind === 'unreadable')) {
        const item = source?.item ?? node.item;
        const { whys, rows } = unreadable.get(item.itemId) ?? { whys: new Set<string>(), rows: new Set<string>() };
        unreadable.set(item.itemId, { item, whys: whys.add(why), rows: rows.add(row) });
      }
    }
  }
  return [
    ...[...breaches.values()].map(({ item, view, found, rows }) => {
      const repair = found.some(({ needsFull }) => needsFull)
        ? 'rerun the run that failed, which refreshes it in full'
        : 'refresh it again';
      return {
        reason: `${item.name}.${view} failed its quality gate, and nothing that reads it is refreshed. ${someMessages(found)} Fix the data and ${repair}, or accept it as it is.`,
        command: `mlvchain accept ${shellWord(`${item.name}.${view}`)}`,
        link: recordLink(item.itemId) ?? portalUrl(item),
        rows: [...rows],
      };
    }),
    ...[...unreadable.values()].flatMap(({ item, whys, rows }) => {
      const [first] = whys;
      const texts = whys.size > UNREADABLE_PER_LAKEHOUSE ? [`${whys.size} tables cannot be read. ${first}`] : [...whys];
      return texts.map((text) => ({
        reason: cut(`${item.name}: ${text}`, 1500),
        command: 'mlvchain doctor',
        link: portalUrl(item),
        rows: [...rows],
      }));
    }),
  ];
}
