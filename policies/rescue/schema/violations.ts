import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { digest, isObject, type JsonObject, type PolicyContext } from '../../../src/core/index.js';

const MAX_SCHEMA = 128 * 1024;
const MAX_ERRORS = 8;
const MAX_ERROR = 300;
const SUSPENSION_MS = 60_000;

/**
 * Compiled schemas, bounded by the size of their source. An entry with no validator marks a schema that
 * cannot be used: until `until` if it timed out, and otherwise for good.
 */
const compiled = new LRUCache<string, { validate?: ValidateFunction; until?: number }>({
  max: 500,
  maxSize: 2 * 1024 * 1024,
});

/** Many patterns in the wild, such as `\-`, are legal only without the `u` flag. */
function lenientRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const OPTIONS: Options = {
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  logger: false,
  allErrors: true,
  ownProperties: true,
  inlineRefs: false,
  multipleOfPrecision: 6,
  code: { optimize: false, regExp: Object.assign(lenientRegExp, { code: 'lenientRegExp' }) },
};

/** Each schema gets an Ajv of its own, so that no `$id` reaches another's. */
function compile(schema: JsonObject): ValidateFunction | undefined {
  for (const Draft of [Ajv2020, Ajv]) {
    try {
      return new Draft(OPTIONS).removeKeyword('id').compile({ ...schema, $async: false });
    } catch {
      // The schema may compile under the older draft. If it does not, values go unchecked against it.
    }
  }
  return undefined;
}

// Ajv's first use is slow, and must not count against a caller's time limit.
compile({ type: 'object', properties: { city: { enum: ['Oslo'] } }, required: ['city'] })?.({});

/** How `value`, called `name`, breaks a client's schema, if it does. Call it only within a time limit. */
export function violations(
  { call, now }: PolicyContext,
  schema: unknown,
  value: unknown,
  name: string,
): string | undefined {
  if (!isObject(schema)) return undefined;
  const source = JSON.stringify(schema);
  if (source.length > MAX_SCHEMA) return undefined;
  const key = digest(call.client.name, source);
  const known = compiled.get(key);
  if (known && !known.validate && now < (known.until ?? Number.POSITIVE_INFINITY)) return undefined;
  // The schema is marked as unusable before it runs. If the time limit interrupts the run, the mark stays,
  // so the schema cannot waste that time again at once.
  compiled.set(key, { until: now + SUSPENSION_MS }, { size: source.length });
  const validate = known?.validate ?? compile(schema);
  const errors = !validate || validate(value) ? undefined : validate.errors;
  if (validate) validate.errors = null;
  compiled.set(key, { validate }, { size: source.length });
  return errors
    ?.slice(0, MAX_ERRORS)
    .map((error) => describe(error, name))
    .join('; ');
}

function describe({ instancePath, message, params }: ErrorObject, name: string): string {
  const detail = params.allowedValues ?? params.allowedValue ?? params.additionalProperty;
  const text = `${name}${instancePath} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
  return excerpt(text, MAX_ERROR);
}

/** The start of a text, with no half of a surrogate pair at its end. */
export function excerpt(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}
