// The steps that a tenant suggests. All but the lakehouses' names is a guess, and says why it was made.
import { MAX_SOURCES } from '../../chain/parse-sources.js';
import { formatTableName } from '../../chain/table-name.js';
import { someOf } from '../../engine/text/text.js';
import type { Lakehouse } from '../lakehouses.js';
import { dependenciesOf } from '../lineage/dependencies.js';
import { type PlannedStep, planSteps } from '../lineage/plan-steps.js';
import { stepSources } from '../lineage/step-sources.js';
import { foldCase } from '../names.js';
import type { Project, Source, View } from '../project.js';
import { tableBehind } from '../resolve-table.js';
import { segments } from '../source/lakehouse-item.js';
import { clockIn } from '../sql/clock.js';
import { slug, unusedName } from './step-names.js';
import { type TenantLakehouse, type TenantProject, tenantProject } from './tenant-project.js';

export interface DraftStep {
  name: string;
  lakehouse: TenantLakehouse;
  /** It seems to have no views. */
  leftOut: boolean;
  /** Set where its lakehouse has several steps. */
  views?: string[];
  dependsOn: { step: string; why: string }[];
  sources?: string[];
  notes: string[];
}

const NO_VIEWS = 'Guess: it has no views, since OneLake shows none. If it has, put the step in.';
const UNSEEN_VIEWS = 'Guess: it has views, though OneLake shows none. If it has not, remove the step.';

/** Upstream steps first. */
export function draftSteps(lakehouses: readonly TenantLakehouse[]): DraftStep[] {
  const tenant = tenantProject(lakehouses);
  const guessed = withShortcutGuesses(tenant.project);
  const planned = planSteps(guessed);
  const taken = new Set<string>();
  const steps: DraftStep[] = [];
  const drafts = new Map<PlannedStep, DraftStep>();
  for (const [lakehouse, item] of tenant.items) {
    const own = planned.filter((step) => step.lakehouse === lakehouse);
    const draft = (suffix: string, notes: string[]): DraftStep => {
      const name = unusedName(stepName(item, lakehouses) + suffix, taken);
      return { name, lakehouse: item, leftOut: own.length === 0, dependsOn: [], notes };
    };
    if (own.length === 0) steps.push(draft('', [NO_VIEWS]));
    const unseen = item.tables.some(({ view }) => view) ? [] : [UNSEEN_VIEWS];
    const notes = [...unseen, ...item.gaps, ...outsideNotes(item, lakehouses)];
    for (const [index, step] of own.entries())
      drafts.set(step, draft(own.length > 1 ? `-${index + 1}` : '', [...notes]));
  }

  const dependencies = dependenciesOf(guessed);
  const stepOf = new Map(planned.flatMap((step) => step.views.map(({ key }) => [key, step] as const)));
  for (const step of planned) {
    const draft = drafts.get(step);
    if (!draft) continue;
    const all = step.views.flatMap((view) => (dependencies.get(view) ?? []).map((one) => ({ view, ...one })));
    const seen = new Set([step]);
    // What a view is known to read is the better reason.
    for (const { view, source, upstream } of all.sort((a, b) => Number(b.certain) - Number(a.certain))) {
      const above = stepOf.get(upstream.key);
      const name = above && drafts.get(above)?.name;
      if (!above || name === undefined || seen.has(above)) continue;
      seen.add(above);
      const why = whyOf(view, source);
      if (step.dependsOn.includes(above.name)) draft.dependsOn.push({ step: name, why });
      else draft.notes.push(`Guess: it need not wait for ${name}, which waits for it. Yet ${why}.`);
    }
    if (!step.wholeLakehouse) draft.views = step.views.map(({ displayName }) => displayName);
    if (draft.lakehouse.gaps.length === 0) suggestSources(draft, step, tenant);
    steps.push(draft);
  }
  return steps;
}

function stepName({ displayName, workspace }: TenantLakehouse, all: readonly TenantLakehouse[]): string {
  const own = /^[a-z]\w{0,69}$/i.test(displayName) ? displayName : slug(displayName);
  const shared = all.filter((other) => foldCase(other.displayName) === foldCase(displayName)).length > 1;
  return shared ? [...`${slug(workspace.displayName)}-${own}`].slice(0, 70).join('') : own;
}

/** The metadata is undocumented, so a shortcut counts as a read that may mean any view of the lakehouse behind it. */
function withShortcutGuesses(project: Project): Project {
  const guessesOf = (lakehouse: Lakehouse, { at }: View): Source[] => {
    const paths = [...(lakehouse.shortcuts?.values() ?? [])].map(({ path }) => path.join('/'));
    const targets = paths
      .filter(isTableShortcut)
      .map((path) => [tableBehind(lakehouse, [...segments(path), '*'], project.lakehouses).lakehouse, path] as const);
    return [...new Map(targets.reverse())].map(([target, path]) => ({
      read: { parts: [path], at, storage: { format: 'delta', path } },
      table: { path: [], key: path },
      alternatives: project.views.flatMap(({ lakehouse: its, table }) =>
        its && its === target && its !== lakehouse ? [{ lakehouse: its, table }] : [],
      ),
    }));
  };
  const lastViews = new Map(project.views.map((view) => [view.lakehouse, view]));
  const views = project.views.map((view) =>
    view.lakehouse && lastViews.get(view.lakehouse) === view
      ? { ...view, sources: [...view.sources, ...guessesOf(view.lakehouse, view)] }
      : view,
  );
  return { ...project, views };
}

function isTableShortcut(path: string): boolean {
  return /^Tables\//i.test(path);
}

function whyOf({ displayName }: View, { read }: Source): string {
  if (read.storage) return `its shortcut ${read.storage.path} leads there`;
  return `its view ${displayName} reads ${read.parts.slice(-2).join('.')}`;
}

function outsideNotes({ shortcuts }: TenantLakehouse, all: readonly TenantLakehouse[]): string[] {
  const outside = shortcuts.filter(
    ({ path, target }) => isTableShortcut(path) && target && !all.some(({ id }) => id === target.itemId),
  );
  if (outside.length === 0) return [];
  const paths = someOf(outside.map(({ path }) => path));
  const workspaces = someOf([...new Set(outside.map(({ target }) => target?.workspaceId ?? ''))]);
  return [`Guess: no view lies behind ${paths}, whose target in workspace ${workspaces} is not in this chain.`];
}

function suggestSources(draft: DraftStep, step: PlannedStep, { project, items }: TenantProject): void {
  const views = step.views.flatMap(({ key, name }) => (name === undefined ? [] : (project.viewsByKey.get(key) ?? [])));
  const doubtful = views.find(({ unknowns, definition }) => unknowns.length > 0 || clockIn(definition.query));
  const { sources } = stepSources(views, false, project);
  if (doubtful) {
    const why = clockIn(doubtful.definition.query) ? 'reads the clock' : 'does not show all that it reads';
    draft.notes.push(`No sources are suggested, since its view ${doubtful.displayName} ${why}.`);
  } else if (sources.length > MAX_SOURCES) {
    draft.notes.push(`No sources are suggested, since it reads over ${MAX_SOURCES} tables.`);
  } else if (sources.length > 0) {
    const names = sources.map(({ table: { lakehouse, path } }) => {
      const item = items.get(lakehouse);
      const near = item
        ? item.workspace === draft.lakehouse.workspace
        : lakehouse.workspace === step.lakehouse.workspace;
      return formatTableName({
        workspace: near ? undefined : (item?.workspace.written ?? lakehouse.workspace),
        lakehouse: lakehouse === step.lakehouse ? undefined : (item?.written ?? lakehouse.name),
        schema: path[1] ?? '',
        table: path[2] ?? '',
      });
    });
    draft.sources = names.sort();
  }
}
