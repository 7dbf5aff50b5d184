// The second half of `npm run build`.
import { mkdir, writeFile } from 'node:fs/promises';
import { jsonSchemas } from './json-schemas.js';

await mkdir('schemas', { recursive: true });
for (const [file, schema] of Object.entries(jsonSchemas())) {
  await writeFile(`schemas/${file}`, `${JSON.stringify(schema, null, 2)}\n`);
}
