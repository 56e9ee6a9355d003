// Brings a tool's JSON Schema down to the subset that every server reads. What leaves it is told in a description.
import { isObject, type JsonObject, objectOr, objectsIn } from '../../../src/core/index.js';

/** Below this depth a schema is left as it is. */
const MAX_DEPTH = 32;
/** Inlining may add this many times a schema's own length. References that nest would otherwise double it at each level. */
const MAX_GROWTH = 8;

const UNIONS = ['allOf', 'anyOf', 'oneOf'];
const DEFINITIONS = ['$defs', 'definitions'];
const NAME_SCHEMAS = new Set(['properties', 'patternProperties', 'dependentSchemas', ...DEFINITIONS]);
const HOLD_SCHEMAS = new Set([
  ...[
    'items',
    'prefixItems',
    'contains',
    'additionalProperties',
    'propertyNames',
    'not',
    'if',
    'then',
    'else',
  ],
  ...UNIONS,
]);
/** These say nothing about a value. */
const LABELS = ['$schema', '$id', '$anchor', '$comment', 'title'];
/** The common subset, and the keywords that another simplification is for. */
const KEPT = new Set([
  ...['type', 'description', 'properties', 'required', 'items', 'enum', '$ref'],
  ...DEFINITIONS,
  ...UNIONS,
]);

type Change = (node: JsonObject) => JsonObject;

const mapValues = (object: JsonObject, change: (value: unknown, name: string) => unknown): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

const pick = (node: JsonObject, test: (keyword: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(node).filter(([keyword]) => test(keyword)));

const omit = (node: JsonObject, keywords: readonly string[]) =>
  pick(node, (name) => !keywords.includes(name));

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A property that is named like a keyword is not taken for one. */
function mapChildren(node: JsonObject, change: Change): JsonObject {
  const one = (value: unknown) => (isObject(value) ? change(value) : value);
  return mapValues(node, (value, keyword) => {
    if (NAME_SCHEMAS.has(keyword) && isObject(value)) return mapValues(value, one);
    if (!HOLD_SCHEMAS.has(keyword)) return value;
    return Array.isArray(value) ? value.map(one) : one(value);
  });
}

/** Changes a node before its children, so that what is put in words is put so once. */
function everywhere(change: Change, depth = 0): Change {
  return (node) => (depth > MAX_DEPTH ? node : mapChildren(change(node), everywhere(change, depth + 1)));
}

function described(node: JsonObject, words: string): JsonObject {
  const { description } = node;
  return {
    ...node,
    description: description && typeof description === 'string' ? `${description}\n${words}` : words,
  };
}

function withRules(node: JsonObject, rules: JsonObject): JsonObject {
  return Object.keys(rules).length > 0
    ? described(node, `Also, in JSON Schema: ${JSON.stringify(rules)}`)
    : node;
}

/** A reference that is recursive, or that there is no room for, is told in words, along with the definitions. */
export function withoutRefs(root: JsonObject): JsonObject {
  let room = JSON.stringify(root).length * MAX_GROWTH;
  let needsDefinitions = false;
  const inline = (node: JsonObject, entered: readonly JsonObject[], depth: number): JsonObject => {
    if (depth > MAX_DEPTH) return node;
    const { $ref, ...own } = omit(node, DEFINITIONS);
    if (typeof $ref !== 'string') return mapChildren(own, (child) => inline(child, entered, depth + 1));
    const found = resolve(root, $ref);
    if (found && !entered.includes(found) && room > 0 && depth < MAX_DEPTH / 2) {
      room -= JSON.stringify(found).length;
      return inline(allOf([own, found]), [...entered, found], depth + 1);
    }
    needsDefinitions = true;
    const type = typeof found?.type === 'string' ? { type: found.type } : {};
    return inline(withRules({ ...type, ...own }, { $ref }), entered, depth);
  };
  const schema = inline(root, [root], 0);
  return needsDefinitions
    ? withRules(
        schema,
        pick(root, (keyword) => DEFINITIONS.includes(keyword)),
      )
    : schema;
}

function resolve(root: JsonObject, ref: string): JsonObject | undefined {
  const [start, ...names] = ref.split('/').map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'));
  const step = (node: unknown, name: string) =>
    node && Object.hasOwn(node, name) ? (node as JsonObject)[name] : undefined;
  const found = start === '#' ? names.reduce(step, root) : undefined;
  return isObject(found) ? found : undefined;
}

/** A schema for a value that must fit all of these. Where they differ on a keyword, the first holds. */
function allOf(nodes: readonly JsonObject[]): JsonObject {
  const firsts = (objects: readonly JsonObject[]) => {
    const members = new Map<string, unknown>();
    for (const [name, value] of objects.flatMap(Object.entries))
      if (!members.has(name)) members.set(name, value);
    return Object.fromEntries(members);
  };
  const joined = firsts(nodes);
  if (joined.properties) joined.properties = firsts(nodes.map(({ properties }) => objectOr(properties)));
  if (joined.required) joined.required = [...new Set(nodes.flatMap(({ required }) => listOf(required)))];
  if (joined.description)
    joined.description = [...new Set(nodes.flatMap(({ description }) => description ?? []))].join('\n');
  return joined;
}

/** Objects become one with the properties of all. Of other alternatives the first stands, since the caller takes it. */
function anyOf(branches: readonly JsonObject[]): JsonObject {
  const [first = {}, ...others] = branches.filter(({ type }) => type !== 'null');
  const isObjects = [first, ...others].every(
    ({ type, properties, required }) => type === 'object' || properties || required,
  );
  if (!isObjects) return withChoices(first, branches);
  const variants = new Map<string, JsonObject[]>();
  for (const [name, schema] of [first, ...others].flatMap(({ properties }) =>
    Object.entries(objectOr(properties)),
  ))
    (variants.get(name) ?? variants.set(name, []).get(name))?.push(objectOr(schema));
  const required = others.reduce((names, branch) => {
    const own = new Set(listOf(branch.required));
    return names.filter((name) => own.has(name));
  }, listOf(first.required));
  const properties = [...variants].map(([name, schemas]) => [name, withChoices(schemas[0] ?? {}, schemas)]);
  return { type: 'object', properties: Object.fromEntries(properties), required };
}

/** Where every alternative is a fixed value, as a union's tag is, all of them stay allowed. */
function withChoices(first: JsonObject, branches: readonly JsonObject[]): JsonObject {
  const choices = branches
    .filter(({ type }) => type !== 'null')
    .map((branch) => ('const' in branch ? [branch.const] : listOf(branch.enum)));
  if (choices.length < 2 || choices.some(({ length }) => length === 0)) return first;
  return { ...omit(first, ['const']), enum: [...new Set(choices.flat())] };
}

function flatten(given: JsonObject): JsonObject {
  let node = given;
  // The branch that stands may be a union itself.
  for (let level = 0; level < MAX_DEPTH && UNIONS.some((keyword) => keyword in node); level++) {
    const alternatives = pick(node, (keyword) => keyword === 'anyOf' || keyword === 'oneOf');
    const chosen = Object.values(alternatives).map((branches) => anyOf(objectsIn(branches)));
    node = withRules(allOf([omit(node, UNIONS), ...objectsIn(node.allOf), ...chosen]), alternatives);
  }
  const { type } = node;
  if (!Array.isArray(type)) return node;
  return withRules({ ...node, type: type.find((name) => name !== 'null') ?? 'null' }, { type });
}

/** A union's branches must be read to be merged, so references are inlined first. */
export function withoutUnions(schema: JsonObject): JsonObject {
  const hasUnion = /"(?:all|any|one)Of":|"type":\[/.test(JSON.stringify(schema));
  return hasUnion ? everywhere(flatten)(withoutRefs(schema)) : schema;
}

const isString = (value: unknown) => typeof value === 'string';

export const withCommonKeywords = everywhere((given) => {
  const node = pick(given, (keyword) => KEPT.has(keyword));
  const rules = pick(omit(given, LABELS), (keyword) => !KEPT.has(keyword));
  const move = (keyword: string) => {
    rules[keyword] = node[keyword];
    delete node[keyword];
  };
  if ('enum' in node && !listOf(node.enum).every(isString)) move('enum');
  if ('items' in node && !isObject(node.items)) move('items');
  if (rules.const !== undefined || rules.enum) node.type ??= typeOfValues(given);
  if (node.type === 'array') node.items ??= {};
  if (node.type === 'object' || node.properties)
    node.properties = mapValues(objectOr(node.properties), objectOr);
  const required = listOf(node.required);
  const known = required.filter((name) => Object.hasOwn(objectOr(node.properties), String(name)));
  if (known.length < required.length) move('required');
  if (known.length > 0) node.required = known;
  else delete node.required;
  return withRules(node, rules);
});

export const withoutEnums = everywhere(({ enum: values, ...node }) =>
  withRules(node, values ? { enum: values } : {}),
);

/** Gives a node the type that its other keywords suggest. One that takes any value takes a string too. */
export const withTypes = everywhere((node) => {
  if (['type', '$ref', ...UNIONS].some((keyword) => keyword in node)) return node;
  if (node.properties || node.required) return { ...node, type: 'object' };
  if (node.items) return { ...node, type: 'array' };
  return { ...node, type: typeOfValues(node) };
});

function typeOfValues(node: JsonObject): string {
  const example = node.const ?? listOf(node.enum)[0] ?? '';
  return Array.isArray(example) ? 'array' : typeof example;
}
