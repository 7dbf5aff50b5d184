import type { Call } from '../../emulator/index.js';
import { type Finding, findingsIn } from './findings.js';

const zonelessTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,7})?$/;

/** Every place where we follow Microsoft's documentation or recorded traffic, and not the swagger's schemas. */
export const disagreements: Record<string, (finding: Finding) => boolean> = {
  // Power BI's API is not in Fabric's swagger, so these calls go unchecked.
  'Power BI has no swagger here': ({ call, text }) => text === 'route: unknown' && call.path.startsWith('/v1.0/myorg/'),

  // The documentation has RefreshMaterializedLakeViews, and the swagger's lakehouse routes have refresh….
  'the job type has a capital in the documentation': ({ call, text }) =>
    text === 'route: letter case' && call.path.includes('/jobs/RefreshMaterializedLakeViews/'),

  // The documentation shows this body. The swagger's start operation has none.
  'a refresh takes an execution definition': ({ call, text, value }) =>
    text === 'request: undeclared' &&
    /\/refreshMaterializedLakeViews\/instances$/i.test(call.path) &&
    /^\{"executionData":\{"mlvExecutionDefinitionId":"[\da-f-]{36}"\}\}$/.test(JSON.stringify(value)),

  // The schema says object. The swagger's own examples send strings, numbers and booleans.
  "a parameter's value is a scalar": ({ text, value }) =>
    /^request\/parameters\/\d+\/value: type$/.test(text) && typeof value !== 'object',

  // The swagger has these in its prose or examples, and declares none of them.
  'starts, polls and new definitions send headers': ({ call, text }) =>
    [
      'startJob header location: undeclared',
      'startJob header retry-after: undeclared',
      'getJob header retry-after: undeclared',
      'createDefinition header location: undeclared',
    ].includes(`${call.operation} ${text}`),

  // In recorded traffic. Swagger 2 has no way to say null.
  "a job's end time and failure are null until set": ({ text, value }) =>
    /^response.*\/(endTimeUtc|failureReason): type$/.test(text) && value === null,

  // The format date-time needs a zone. The swagger's own examples have none.
  "a schedule's times come without a zone": ({ text, value }) =>
    /\/(createdDateTime|configuration\/(start|end)DateTime): format$/.test(text) && zonelessTime.test(String(value)),

  // Users have reported this form. The swagger's errors are all flat.
  'an expired token can be a nested 403': ({ call, text }) =>
    call.status === 403 && /^response: (required (errorCode|message)|additionalProperties error)$/.test(text),
};

export function unexplainedIn(call: Call): string[] {
  return findingsIn(call)
    .filter((finding) => !Object.values(disagreements).some((explains) => explains(finding)))
    .map(({ text }) => text);
}
