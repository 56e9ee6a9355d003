import type { JsonObject } from '../../../../src/core/index.js';
import { mapSchema, resolveRef } from '../../common/schema.js';

const ENFORCED = new Set([
  ...['type', 'title', 'description', 'enum', 'const', 'anyOf', 'allOf', '$ref', '$defs', 'definitions'],
  ...['properties', 'required', 'additionalProperties', 'items'],
]);
/** These keywords put no constraint on the answer, so they can be left out. */
const ANNOTATION = /^(?:\$schema|\$id|\$comment|default|examples?|deprecated|readOnly|writeOnly)$/;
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
 * A schema in the subset that Claude enforces, with its other constraints put in words. Undefined if it is
 * recursive, or has an object of free-form keys: Claude wants each object closed, which would leave that one empty.
 */
export function enforceable(schema: JsonObject): JsonObject | undefined {
  let isFreeForm = false;
  const closed = mapSchema(schema, ({ oneOf, ...node }) => {
    if (oneOf) node[node.anyOf ? 'oneOf' : 'anyOf'] = oneOf;
    if (node.properties || [node.type].flat().includes('object')) {
      const hasKeys = Object.keys(node.properties ?? {}).length > 0;
      if (!hasKeys && node.additionalProperties !== false) isFreeForm = true;
      node.additionalProperties = false;
    }
    return describeUnenforced(node);
  });
  return isFreeForm || isRecursive(schema) ? undefined : closed;
}

export function isRecursive(root: JsonObject): boolean {
  const entered = new Set<JsonObject>();
  const cleared = new Set<JsonObject>();
  const leadsBack = (schema: JsonObject | undefined): boolean => {
    if (!schema || cleared.has(schema)) return false;
    if (entered.has(schema)) return true;
    entered.add(schema);
    const { $defs, definitions, ...used } = schema;
    let found = false;
    mapSchema(used, (node) => {
      found ||= typeof node.$ref === 'string' && leadsBack(resolveRef(root, node.$ref));
      return node;
    });
    cleared.add(schema);
    return found;
  };
  return leadsBack(root);
}

function describeUnenforced(node: JsonObject): JsonObject {
  const entries = Object.entries(node).filter(([keyword]) => !ANNOTATION.test(keyword));
  const others = entries.filter((entry) => !isEnforced(entry));
  if (others.length === 0) return Object.fromEntries(entries);
  const words = `Must also satisfy: ${JSON.stringify(Object.fromEntries(others))}`;
  const description = typeof node.description === 'string' ? `${node.description}\n${words}` : words;
  return { ...Object.fromEntries(entries.filter(isEnforced)), description };
}

function isEnforced([keyword, value]: [string, unknown]): boolean {
  if (keyword === 'format') return FORMATS.has(value as string);
  return keyword === 'minItems' ? value === 0 || value === 1 : ENFORCED.has(keyword);
}
