// Other tools' templates, which nothing here fills in: a job would get them as plain text, and succeed.

import { cut } from '../engine/text/text.js';

// What Airflow, dbt and Databricks put between {{ }}. Any other name may be meant for a notebook's own templates.
const SCHEDULERS_NAME =
  /^((prev_|next_|yesterday_|tomorrow_)?(ds|ts|execution_date|data_interval|start_date_success)(_\w+)?|logical_date|run_id|run_started_at)$/;
const SCHEDULERS_OBJECT = /^(macros|params|var|env_var|conn|dag|dag_run|task|task_instance|ti|job|run|modules)$/;
const JINJA = /\{\{-?\s*(\w+)([.[(]?)[^{}]{0,200}\}\}/g;
const PIPELINE_EXPRESSION = /^\s*@\w+\(.*|@\{\s*\w+\([^{}]{0,200}\}/;

export const OWN_FORMS =
  "Write ${name} for a variable, and ${run.date} or ${run.date - 1d | yyyyMMdd} for the run's date.";

export function templateProblem(text: string, isVariable: (name: string) => boolean): string | undefined {
  const [jinja] =
    [...text.matchAll(JINJA)].find(
      ([, name = '', member]) =>
        isVariable(name) || SCHEDULERS_NAME.test(name) || (member && SCHEDULERS_OBJECT.test(name)),
    ) ?? [];
  const found = jinja ?? PIPELINE_EXPRESSION.exec(text)?.[0];
  if (found === undefined) return undefined;
  const [kind, opener] = jinja ? ['a Jinja template, as in Airflow', '{{'] : ["a Fabric pipeline's expression", '@'];
  return `"${cut(found, 80)}" is ${kind}, and is not filled in here. ${OWN_FORMS} If the text is meant, write \${'${opener}'} for its ${opener}.`;
}
