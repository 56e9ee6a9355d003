// Google's own form of a schema, which is a part of OpenAPI 3.0's, as JSON Schema.
import { isObject, type JsonObject } from '../../../../src/core/index.js';
import { mapSchema } from '../../common/schema.js';
import { inCamelCase } from '../fields.js';

/** Protobuf writes these 64-bit integers as strings. */
const COUNTS = ['minItems', 'maxItems', 'minLength', 'maxLength', 'minProperties', 'maxProperties'];
const UPPER_CASE_TYPE = /"type":"[A-Z]/;

export const fromGoogleSchema = (schema: JsonObject): JsonObject => mapSchema(schema, convert);

/** Google takes its own names for the types in a JSON Schema too. A schema that has none is returned as it is. */
export function withJsonTypes(schema: JsonObject): JsonObject {
  if (!UPPER_CASE_TYPE.test(JSON.stringify(schema))) return schema;
  return mapSchema(schema, (node) => (node.type ? { ...node, type: typeOf(node.type) } : node));
}

function typeOf(given: unknown): unknown {
  if (given === 'TYPE_UNSPECIFIED') return undefined;
  return typeof given === 'string' ? given.toLowerCase() : given;
}

function convert(given: JsonObject): JsonObject {
  const { nullable, example, propertyOrdering, ref, defs, ...node } = inCamelCase(given);
  const type = typeOf(node.type);
  if (type === undefined) delete node.type;
  else node.type = type;
  for (const name of COUNTS) if (typeof node[name] === 'string') node[name] = Number(node[name]);
  if (node.format === 'enum') delete node.format;
  // Google's enums hold only strings, whatever their type.
  if (Array.isArray(node.enum) && (type === 'integer' || type === 'number'))
    node.enum = node.enum.map(Number);
  if (example !== undefined) node.examples = [example];
  if (typeof ref === 'string') node.$ref = ref.replace(/^#\/defs\//, () => '#/$defs/');
  if (defs) node.$defs = defs;
  if (isObject(node.properties) && Array.isArray(propertyOrdering))
    node.properties = ordered(node.properties, propertyOrdering);
  return nullable === true ? orNull(node) : node;
}

function ordered(properties: JsonObject, first: unknown[]): JsonObject {
  const names = [...first.map(String), ...Object.keys(properties)];
  return Object.fromEntries(
    names.filter((name) => Object.hasOwn(properties, name)).map((name) => [name, properties[name]]),
  );
}

function orNull(node: JsonObject): JsonObject {
  const { type, enum: values, anyOf, $ref, ...rest } = node;
  if (Array.isArray(anyOf)) return { ...node, anyOf: [...anyOf, { type: 'null' }] };
  if ($ref) return { ...rest, anyOf: [{ $ref }, { type: 'null' }] };
  if (typeof type !== 'string' || type === 'null') return node;
  return { ...node, type: [type, 'null'], ...(Array.isArray(values) && { enum: [...values, null] }) };
}
