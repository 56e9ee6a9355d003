import { isObject, type JsonObject } from '../../../src/core/index.js';

const HOLD_SCHEMAS = new Set(['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf']);
const NAME_SCHEMAS = new Set(['properties', '$defs', 'definitions']);

/** Rewrites a JSON Schema from the leaves up. A property that is named like a keyword is not taken for one. */
export function mapSchema(schema: JsonObject, change: (schema: JsonObject) => JsonObject): JsonObject {
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    return isObject(value) ? mapSchema(value, change) : value;
  };
  return change(
    mapValues(schema, (value, keyword) => {
      if (NAME_SCHEMAS.has(keyword) && isObject(value)) return mapValues(value, visit);
      return HOLD_SCHEMAS.has(keyword) ? visit(value) : value;
    }),
  );
}

function mapValues(object: JsonObject, change: (value: unknown, name: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
}
