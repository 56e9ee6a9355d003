import { BadRequest, isObject, type JsonObject } from '../../../src/core/index.js';

const HOLD_SCHEMAS = new Set(['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf']);
const NAME_SCHEMAS = new Set(['properties', '$defs', 'definitions']);

/**
 * Rewrites a JSON Schema from the root down, so what `change` removes is never visited. A property that is named like
 * a keyword is not taken for one.
 */
export function mapSchema(schema: JsonObject, change: (schema: JsonObject) => JsonObject): JsonObject {
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    return isObject(value) ? mapSchema(value, change) : value;
  };
  return mapValues(change(schema), (value, keyword) => {
    if (NAME_SCHEMAS.has(keyword) && isObject(value)) return mapValues(value, visit);
    return HOLD_SCHEMAS.has(keyword) ? visit(value) : value;
  });
}

/** The schemas that a value of this one may be checked against next. A definition counts only where it is referred to. */
export function schemasUsedBy(schema: JsonObject, root: JsonObject): JsonObject[] {
  const { $ref, properties } = schema;
  return [
    ...[...HOLD_SCHEMAS].flatMap((keyword) => schema[keyword]),
    ...(isObject(properties) ? Object.values(properties) : []),
    typeof $ref === 'string' && resolveRef(root, $ref),
  ].filter(isObject);
}

/** What a `$ref` within the same document points to. */
export function resolveRef(root: JsonObject, ref: string): JsonObject | undefined {
  const [start, ...names] = ref.split('/').map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'));
  const step = (node: unknown, name: string) => (node as JsonObject | undefined)?.[name];
  const found = start === '#' ? names.reduce(step, root) : undefined;
  return isObject(found) ? found : undefined;
}

function mapValues(object: JsonObject, change: (value: unknown, name: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
}

const UNIONS = ['anyOf', 'oneOf', 'allOf'];
// Branches that share a `$ref` each get a copy of it, so a short schema can stand for any amount.
const MAX_DEPTH = 32;
const MAX_GROWTH = 32;
const MAX_ADDED_CHARACTERS = 2_000_000;
const TOO_LARGE = `A tool's schema has a union at its top that nests over ${MAX_DEPTH} levels deep, or that would grow over ${MAX_GROWTH} times or by 2 MB when it is flattened for this model.`;

interface Shape {
  readonly properties: [string, unknown][];
  readonly required: unknown[];
  readonly notes: string[];
}

/**
 * A tool's schema with no `anyOf`, `oneOf` or `allOf` at its top, where vendors refuse one. It becomes one object with
 * the properties of every branch, and tells the alternatives in words. A schema that has none is returned as it is.
 */
export function flattenUnion(schema: JsonObject): JsonObject {
  if (!UNIONS.some((keyword) => keyword in schema)) return schema;
  const { length } = JSON.stringify(schema);
  let room = Math.min(length * MAX_GROWTH, 2 * length + MAX_ADDED_CHARACTERS);
  const spend = (characters: number) => {
    room -= characters;
    if (room < 0) throw new BadRequest(TOO_LARGE);
  };
  const ancestors = new Set<JsonObject>();

  function shapesOf(branches: unknown): Shape[] {
    if (!Array.isArray(branches)) return [];
    spend(branches.length);
    // A branch that refers to itself adds nothing new.
    return branches.filter((branch) => isObject(branch) && !ancestors.has(branch)).map(flatten);
  }

  function flatten(branch: JsonObject): Shape {
    const { $ref, allOf, anyOf, oneOf, properties, required } = branch;
    if (ancestors.add(branch).size > MAX_DEPTH) throw new BadRequest(TOO_LARGE);
    spend(JSON.stringify({ $ref, properties, required }).length);
    const all = [
      {
        properties: Object.entries(isObject(properties) ? properties : {}),
        required: Array.isArray(required) ? required : [],
        notes: [],
      },
      ...shapesOf(typeof $ref === 'string' ? [resolveRef(schema, $ref)] : []),
      ...shapesOf(allOf),
      either(shapesOf(anyOf)),
      either(shapesOf(oneOf)),
    ];
    ancestors.delete(branch);
    const notes = all.flatMap((shape) => shape.notes);
    for (const note of notes) spend(note.length);
    return {
      properties: all.flatMap((shape) => shape.properties),
      required: all.flatMap((shape) => shape.required),
      notes,
    };
  }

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

function either(shapes: Shape[]): Shape {
  const forms = shapes.map(({ properties, required }) => ({
    properties: Object.fromEntries(properties),
    required,
  }));
  const demands = shapes.map(({ required }) => new Set(required));
  return {
    properties: shapes.flatMap(({ properties }) => properties),
    required: [...(demands[0] ?? [])].filter((name) => demands.every((names) => names.has(name))),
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
