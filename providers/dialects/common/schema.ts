import { isObject, type JsonObject } from '../../../src/core/index.js';

const HOLD_SCHEMAS = new Set(['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf']);
const NAME_SCHEMAS = new Set(['properties', '$defs', 'definitions']);
const UNIONS = ['anyOf', 'oneOf', 'allOf'];
/** This limit also ends the walk through a branch that refers to itself. */
const MAX_BRANCHES = 256;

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

/** What a `$ref` within the same document points to. */
export function resolveRef(root: JsonObject, ref: string): JsonObject | undefined {
  const [start, ...names] = ref.split('/').map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'));
  const step = (node: unknown, name: string) => (node as JsonObject | undefined)?.[name];
  const found = start === '#' ? names.reduce(step, root) : undefined;
  return isObject(found) ? found : undefined;
}

/**
 * A tool's schema with no `anyOf`, `oneOf` or `allOf` at its top, where vendors refuse one. It becomes one object with
 * the properties of every branch, and tells the alternatives in words. A schema that has none is returned as it is.
 */
export function flattenUnion(schema: JsonObject): JsonObject {
  if (!UNIONS.some((keyword) => keyword in schema)) return schema;
  let room = MAX_BRANCHES;
  const flatten = ({ $ref, allOf, anyOf, oneOf, ...own }: JsonObject): Shape => {
    const shapesOf = (branches: unknown) =>
      (Array.isArray(branches) ? branches : [])
        .filter((branch) => isObject(branch) && room-- > 0)
        .map(flatten);
    const referred = typeof $ref === 'string' ? [resolveRef(schema, $ref)] : [];
    const all = [
      shapeOf(own),
      ...shapesOf(referred),
      ...shapesOf(allOf),
      either(shapesOf(anyOf)),
      either(shapesOf(oneOf)),
    ];
    return {
      properties: all.flatMap(({ properties }) => properties),
      required: all.flatMap(({ required }) => required),
      notes: all.flatMap(({ notes }) => notes),
    };
  };
  const { properties, required, notes } = flatten(schema);
  const { $ref, allOf, anyOf, oneOf, ...rest } = schema;
  return {
    ...rest,
    type: 'object',
    description: [rest.description, ...notes].filter(Boolean).join('\n') || undefined,
    properties: joinProperties(properties),
    required: [...new Set(required)],
  };
}

interface Shape {
  readonly properties: [string, unknown][];
  readonly required: unknown[];
  readonly notes: string[];
}

const shapeOf = ({ properties, required }: JsonObject): Shape => ({
  properties: Object.entries(isObject(properties) ? properties : {}),
  required: Array.isArray(required) ? required : [],
  notes: [],
});

function either(shapes: Shape[]): Shape {
  const forms = shapes.map(({ properties, required }) => ({
    properties: Object.fromEntries(properties),
    required,
  }));
  const demands = shapes.map(({ required }) => new Set(required));
  return {
    properties: shapes.flatMap(({ properties }) => properties),
    required: shapes[0]?.required.filter((name) => demands.every((names) => names.has(name))) ?? [],
    notes: forms.length > 1 ? [`Must fit one of: ${JSON.stringify(forms)}`] : [],
  };
}

/** A property that branches define in different ways may be any of them. */
function joinProperties(properties: Shape['properties']): JsonObject {
  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, schema] of properties)
    variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  const join = (anyOf: unknown[]) => (anyOf.length > 1 ? { anyOf } : anyOf[0]);
  return Object.fromEntries([...variants].map(([name, schemas]) => [name, join([...schemas.values()])]));
}

function mapValues(object: JsonObject, change: (value: unknown, name: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
}
