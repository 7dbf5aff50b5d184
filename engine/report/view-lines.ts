// What became of each view of a step that follows from an export.

import { counted } from '../text/text.js';
import type { StepReport, ViewReport } from './report.js';

const MOST_URGENT_FIRST: ViewReport['status'][] = ['failed', 'blocked', 'behind', 'refreshed', 'current'];

/** Such as "2 views refreshed, 9 current". */
export function viewTally(views: NonNullable<StepReport['views']>): string {
  const all = Object.values(views);
  return MOST_URGENT_FIRST.map((status) => ({ status, count: all.filter((view) => view.status === status).length }))
    .filter(({ count }) => count > 0)
    .map(({ status, count }, index) => `${index === 0 ? counted(count, 'view') : count} ${status}`)
    .join(', ');
}

/** A line for each of at most `limit` views, of all these steps together, the most urgent first. */
export function viewLines(steps: [name: string, views: StepReport['views']][], limit = 60): string[] {
  const all = steps.flatMap(([step, views = {}]) =>
    Object.entries(views).map(([name, view]) => ({ step, name, ...view })),
  );
  const lines = all
    .sort((a, b) => MOST_URGENT_FIRST.indexOf(a.status) - MOST_URGENT_FIRST.indexOf(b.status))
    .slice(0, limit)
    .map(({ step, name, status, reason }) => `${step} ${name} ${status}: ${reason}`);
  return all.length > limit
    ? [...lines, `And ${counted(all.length - limit, 'view')} more, which the report's JSON has.`]
    : lines;
}
