import type { JsonObject } from '../../../../src/core/index.js';
import { mapSchema, schemasUsedBy } from '../../common/schema.js';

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

/** The search keeps its own stack, since a chain of `$ref`s can be any length. */
export function isRecursive(root: JsonObject): boolean {
  const seen = new Map<JsonObject, 'entered' | 'cleared'>([[root, 'entered']]);
  const path = [{ schema: root, left: schemasUsedBy(root, root) }];
  for (let last = path.at(-1); last; last = path.at(-1)) {
    const schema = last.left.pop();
    if (!schema) {
      seen.set(last.schema, 'cleared');
      path.pop();
    } else if (!seen.has(schema)) {
      seen.set(schema, 'entered');
      path.push({ schema, left: schemasUsedBy(schema, root) });
    } else if (seen.get(schema) === 'entered') return true;
  }
  return false;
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
