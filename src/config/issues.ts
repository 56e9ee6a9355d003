import type { z } from 'zod';
import { nearest, type Path, type Problem, quote, suggest } from './problems.js';
import { valueAt } from './tree.js';

type Issue = z.core.$ZodIssue;

const NOUNS: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** What other tools call our settings. */
const SYNONYMS = new Map(
  Object.entries({
    api_key: 'keys',
    api_keys: 'keys',
    api_base: 'base_url',
    url: 'base_url',
    model_list: 'routes',
    models: 'targets',
    fallbacks: 'targets',
    retries: 'retry',
    max_retries: 'attempts',
  }),
);

const eitherOf = new Intl.ListFormat('en-GB', { type: 'disjunction' });

function kindOf(value: unknown): string {
  if (value === null) return 'nothing';
  if (typeof value === 'boolean') return String(value);
  if (typeof value === 'number' && value % 1) return 'a fraction';
  return NOUNS[Array.isArray(value) ? 'array' : typeof value] ?? typeof value;
}

/** The kinds of value that were expected, if the issue is that the whole value is of the wrong kind. */
function wanted(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_type') return [issue.message || (NOUNS[issue.expected] ?? issue.expected)];
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code !== 'invalid_union' || !issue.errors.every(isOtherKind)) return undefined;
  return issue.message ? [issue.message] : issue.errors.flatMap(([first]) => (first && wanted(first)) ?? []);
}

function isOtherKind([first]: Issue[]): boolean {
  return first?.path.length === 0 && wanted(first) !== undefined;
}

/** Counts the keys of a mapping that resemble none of those in this branch of a union. */
function unknownKeyCount(issues: Issue[]): number {
  const own = issues.filter((issue) => issue.path.length === 0);
  const counts = own.map((issue) => {
    if (issue.code === 'invalid_union') return unknownKeyCount(likeliest(issue.errors));
    if (issue.code !== 'unrecognized_keys') return 0;
    return issue.keys.filter((key) => !nearest(key, issue.message.split(' '))).length;
  });
  return Math.max(0, ...counts);
}

/** The branch of a union that the writer meant. */
function likeliest(branches: Issue[][]): Issue[] {
  return (
    branches
      .filter((branch) => !isOtherKind(branch))
      .sort((a, b) => unknownKeyCount(a) - unknownKeyCount(b))[0] ?? []
  );
}

function mismatch(issue: Issue, kinds: string[], value: unknown): string {
  const expected = eitherOf.format(new Set(kinds));
  if (value === undefined) return `missing. Add it, as ${expected}.`;
  const isChoice =
    issue.code === 'invalid_value' ||
    (issue.code === 'invalid_union' && issue.errors.flat().every(({ code }) => code === 'invalid_value'));
  if (isChoice && typeof value === 'string') return `${quote(value)} is not known. ${suggest(value, kinds)}`;
  const found = `expected ${expected}, but found ${kindOf(value)}.`;
  if (typeof value === 'object') return found;
  if (value === true && kinds.includes('a mapping'))
    return `${found} Its settings turn it on: docs/reference.md lists them.`;
  if (kinds.includes('text')) return `${found} Put it in quotes.`;
  return kinds.includes('a list') && typeof value === 'string' ? `${found} Put it in [ ].` : found;
}

function unknownKey(key: string, known: string[], value: unknown): string {
  const synonym = SYNONYMS.get(key);
  const near = synonym && known.includes(synonym) ? synonym : nearest(key, known);
  if (near) return `unknown key ${quote(key)}. Did you mean "${near}"?`;
  // In `{ keys: a,b }` YAML reads the second secret as a key with no value.
  if (value === null)
    return 'an unknown key with no value. Inside { }, put quotes around text that holds a comma, and a space after each colon.';
  return `unknown key ${quote(key)}. The keys here are: ${known.join(', ')}.`;
}

function cause(issue: Issue): string {
  if (issue.message) return issue.message;
  if (issue.code === 'too_big') return `too large. Write ${issue.maximum} or less.`;
  if (issue.code !== 'too_small') return 'not valid here. See docs/reference.md.';
  if (issue.origin === 'string' || issue.origin === 'array') return 'empty. Fill it in, or remove it.';
  return `too small. Write ${issue.inclusive ? `${issue.minimum} or more` : `more than ${issue.minimum}`}.`;
}

/**
 * Puts zod's issues into words. The parse must have used an empty default message, so that our own messages
 * can be told from zod's.
 */
export function explain(issues: readonly Issue[], input: unknown, base: Path = []): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path];
    const kinds = wanted(issue);
    if (kinds) return [{ path, message: mismatch(issue, kinds, valueAt(input, path)) }];
    if (issue.code === 'invalid_union') return explain(likeliest(issue.errors), input, path);
    if (issue.code === 'invalid_key') return explain(issue.issues, input, path);
    if (issue.code !== 'unrecognized_keys') return [{ path, message: cause(issue) }];
    return issue.keys.map((key) => {
      const message = unknownKey(key, issue.message.split(' '), valueAt(input, [...path, key]));
      return { path, key, message };
    });
  });
}
