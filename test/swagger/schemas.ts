import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Ajv, type ErrorObject, type SchemaObject, type ValidateFunction } from 'ajv';
import addFormats from 'ajv-formats';

/** A copy of github.com/microsoft/fabric-rest-api-specs. */
export const specFolder =
  process.env.FABRIC_SPEC_DIR ?? fileURLToPath(new URL('../../../shared/fabric-spec', import.meta.url));

const documents = new Map<string, SchemaObject>();

export function documentAt(file: string): SchemaObject {
  if (!documents.has(file)) documents.set(file, JSON.parse(readFileSync(file, 'utf8').replace(/^\uFEFF/, '')));
  return documents.get(file);
}

function follow(ref: string, from: string): { file: string; name: string; schema: SchemaObject } {
  const [path, name] = ref.split('#/definitions/');
  const file = path ? resolve(dirname(from), path) : from;
  return { file, name, schema: documentAt(file).definitions[name] };
}

/**
 * Turns a Swagger 2 schema into JSON Schema. Left as they are, these would check little: a discriminator's subtypes
 * are never reached, and any misspelt key passes. So subtypes are spelled out, and objects are closed.
 */
function translate(root: SchemaObject, rootFile: string): SchemaObject {
  const $defs: Record<string, SchemaObject> = {};

  function reference(ref: string, from: string): SchemaObject {
    const { file, name, schema } = follow(ref, from);
    const key = `${file}.${name}`.replace(/\W/g, '_');
    if (!$defs[key]) {
      $defs[key] = {};
      $defs[key] = schema.discriminator ? union(name, schema.discriminator, file) : convert(schema, file);
    }
    return { $ref: `#/$defs/${key}` };
  }

  function union(base: string, propertyName: string, file: string): SchemaObject {
    const oneOf = Object.entries<SchemaObject>(documentAt(file).definitions)
      .filter(([, { allOf }]) => allOf?.some(({ $ref }) => $ref?.endsWith(`/${base}`)))
      .map(([name, subtype]) => {
        const branch = convert(subtype, file);
        branch.properties[propertyName] = { const: subtype['x-ms-discriminator-value'] ?? name };
        return branch;
      });
    return { type: 'object', discriminator: { propertyName }, oneOf };
  }

  function members(schema: SchemaObject, file: string): { properties: [string, SchemaObject][]; required: string[] } {
    const inherited = (schema.allOf ?? []).map((parent) => {
      const found = parent.$ref ? follow(parent.$ref, file) : { schema: parent, file };
      return members(found.schema, found.file);
    });
    const own = Object.entries<SchemaObject>(schema.properties ?? {}).map(([key, value]) => [
      key,
      convert(value, file),
    ]);
    return {
      properties: [...inherited.flatMap(({ properties }) => properties), ...own],
      required: [...inherited.flatMap(({ required }) => required), ...(schema.required ?? [])],
    };
  }

  function convert(schema: SchemaObject, file: string): SchemaObject {
    if (schema.$ref) return reference(schema.$ref, file);
    if (schema.properties || schema.allOf) {
      const { properties, required } = members(schema, file);
      const closed = { type: 'object', additionalProperties: false };
      return { ...closed, properties: Object.fromEntries(properties), required: [...new Set(required)] };
    }
    const keywords = Object.entries(schema).filter(([key]) => /^(type|format|enum|pattern|m(in|ax)\w+)$/.test(key));
    return { ...Object.fromEntries(keywords), ...(schema.items && { items: convert(schema.items, file) }) };
  }

  return { ...convert(root, rootFile), $defs };
}

const ajv = addFormats(new Ajv({ allErrors: true, verbose: true, discriminator: true, strictTypes: false }));
const validators = new WeakMap<SchemaObject, ValidateFunction>();

export function violations(schema: SchemaObject, file: string, value: unknown): ErrorObject[] {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(translate(schema, file)));
  const validate = validators.get(schema);
  return validate(value) ? [] : validate.errors;
}
