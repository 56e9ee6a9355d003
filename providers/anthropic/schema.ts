import type { JsonObject } from '../../src/core/index.js';
import { mapSchema } from '../common/schema.js';

const ENFORCED = new Set([
  ...['type', 'title', 'description', 'enum', 'const', 'anyOf', 'allOf', '$ref', '$defs', 'definitions'],
  ...['properties', 'required', 'additionalProperties', 'items'],
]);
const FORMATS = new Set([
  'date-time',
  'time',
  'date',
  'duration',
  'email',
  'hostname',
  'uri',
  'ipv4',
  'ipv6',
  'uuid',
]);

/**
 * A schema in the subset that Claude enforces, with its other constraints put in words. Undefined if it has
 * an object of free-form keys: Claude wants each object closed, which would leave that one always empty.
 */
export function enforceable(schema: JsonObject): JsonObject | undefined {
  let isFreeForm = false;
  const closed = mapSchema(schema, ({ $schema, oneOf, ...node }) => {
    if (oneOf) node[node.anyOf ? 'oneOf' : 'anyOf'] = oneOf;
    if (node.properties || [node.type].flat().includes('object')) {
      const hasKeys = Object.keys(node.properties ?? {}).length > 0;
      if (!hasKeys && node.additionalProperties !== false) isFreeForm = true;
      node.additionalProperties = false;
    }
    return describeUnenforced(node);
  });
  return isFreeForm ? undefined : closed;
}

function describeUnenforced(node: JsonObject): JsonObject {
  const entries = Object.entries(node);
  const others = entries.filter((entry) => !isEnforced(entry));
  if (others.length === 0) return node;
  const words = `Must also satisfy: ${JSON.stringify(Object.fromEntries(others))}`;
  const description = typeof node.description === 'string' ? `${node.description}\n${words}` : words;
  return { ...Object.fromEntries(entries.filter(isEnforced)), description };
}

function isEnforced([keyword, value]: [string, unknown]): boolean {
  if (keyword === 'format') return FORMATS.has(value as string);
  return keyword === 'minItems' ? value === 0 || value === 1 : ENFORCED.has(keyword);
}
