import { z } from 'zod';
import { MAX_TIMER_MS, measure, TIME_UNITS } from './units.js';

// The `error` of a type or a union is a noun: issues.ts builds "expected ..." from it.

export function refuse(context: z.RefinementCtx, message: string): never {
  context.addIssue({ code: 'custom', message });
  return z.NEVER;
}

/** A mapping that knows its keys, so that issues.ts can offer the nearest one for a key it refuses. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(' ');
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? known : undefined),
  });
}

export const text = z.string().min(1);
export const count = z.int({
  error: (issue) => (issue.code === 'invalid_type' ? 'a whole number' : undefined),
});
export const positiveCount = count.min(1);
export const share = z.number().min(0).max(1);
export const dollars = z.number().min(0);

export const orOff = <T extends z.ZodType>(schema: T) => z.union([schema, z.literal(false)]);

const itemsIn = (items: string | string[]): string[] =>
  [items].flat().flatMap((each) => each.split(/[,\r\n]/).flatMap((part) => part.trim() || []));

export const splitList = (items: string | string[]): string[] => [...new Set(itemsIn(items))];

/** A list, or one string with commas or line breaks between its items. */
export function listOf<T>(item: z.ZodType<T, string>, split = splitList) {
  return z
    .union([z.string(), z.array(z.string())])
    .transform((items) => split(items))
    .pipe(z.array(item));
}

/** A duration such as "30s", parsed into milliseconds. */
export const duration = z
  .union([z.string(), z.number()], { error: 'a duration such as "30s"' })
  .transform((value, context) => {
    const written = String(value);
    if (written === '0') return 0;
    if (/^\d{1,9}(\.\d{1,3})?$/.test(written)) {
      return refuse(context, `${written} has no unit. Write "${written}s" or "${written}ms".`);
    }
    return (
      measure(written, TIME_UNITS) ??
      refuse(
        context,
        'not a duration. Write a number and one unit, as in "250ms", "1.5s", "10m", "1h" or "7d".',
      )
    );
  });

export const pause = duration.refine(
  (ms) => ms < MAX_TIMER_MS,
  'too long for a timer. Keep it under 24 days.',
);
export const deadline = pause.refine((ms) => ms > 0, 'leaves no time at all. Write "1ms" or more.');

export const KB = 1024;
export const MB = 1024 * KB;
const GB = 1024 * MB;
const SIZE_UNITS = new Map(
  Object.entries({ '': 1, b: 1, kb: KB, kib: KB, mb: MB, mib: MB, gb: GB, gib: GB }),
);

/** A size such as "32MB", parsed into bytes. */
export const size = z
  .union([z.string(), z.number()], { error: 'a size such as "32MB"' })
  .transform((value, context) => {
    const bytes = measure(String(value), SIZE_UNITS);
    if (bytes && Number.isSafeInteger(bytes)) return bytes;
    return refuse(context, 'not a size. Write a number of bytes above 0, or one such as "512KB" or "32MB".');
  });

export const headerValue = z
  .string()
  .regex(
    /^[\t\x20-\x7e]*$/,
    'has a character that no HTTP header may hold. Look for a line break, a curly quote or an invisible one.',
  );

export const secret = headerValue
  .min(1)
  .refine(
    (key) => !/^(\$|os\.environ\/)[A-Z_][A-Z0-9_]*$/.test(key),
    'looks like the name of a variable. Write it as "${NAME}".',
  );

const looksLikeKey = (word: string) => /[\d_-]/.test(word) || word.length >= 16;

/**
 * A list of keys. People also separate them with spaces or semicolons, but a phrase such as "not needed"
 * stays one key. Repeats are kept, so that a key can be named by its place in the list.
 */
export const writtenKeys = listOf(secret, itemsIn).transform((items) =>
  items.flatMap((item) => {
    const words = item.split(/[\s;]+/).filter(Boolean);
    return words.every(looksLikeKey) ? words : item;
  }),
);

export const keyList = writtenKeys.transform((keys) => [...new Set(keys)]);

const FRAMING =
  /^(connection|keep-alive|proxy-connection|te|trailer|transfer-encoding|upgrade|expect|content-(length|type|encoding)|accept-encoding)$/;
const IDENTITY =
  /authorization|authenticate|cookie|(api|understudy)[-_]?key|(auth|access|security)-token|organi[sz]ation|(^|-)project(-id)?$/;

export const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'not a header name. Use letters, digits and hyphens.')
  .toLowerCase()
  .refine((name) => !FRAMING.test(name), 'the proxy sets this header for each connection itself. Remove it.');

export const forwardHeaders = listOf(
  headerName.refine(
    (name) => name !== 'host' && !IDENTITY.test(name),
    "a caller's credentials, cookies, host, organisation and project never go upstream. Set the header under the provider's `headers` instead.",
  ),
);

export const urlOf = (written: string) => (URL.canParse(written) ? new URL(written) : undefined);

export const baseUrl = z.string().transform((written, context) => {
  const url = urlOf(written);
  if (!url || !/^https?:$/.test(url.protocol)) {
    return refuse(context, 'not an http or https URL. Write it in full, as in "http://127.0.0.1:8080/v1".');
  }
  if (url.username || url.password) {
    return refuse(context, 'holds a user name or password. Move it to `keys` or `headers`.');
  }
  const path = url.pathname.replace(/\/{2,}/g, '/').replace(/\/$/, '');
  const basePath = path.replace(/\/(chat\/completions|responses|embeddings|messages)$/, '');
  return { origin: url.origin, basePath, query: url.search };
});

/** An origin, normalised to the form in which a browser sends it. */
export const origin = z.string().transform((written, context) => {
  if (written === '*') return written;
  const url = urlOf(written);
  if (url?.host && !url.host.includes('*') && url.pathname.length <= 1) return `${url.protocol}//${url.host}`;
  return refuse(
    context,
    'not an origin. Write a scheme and a host, as in "https://app.example.com", or "*" alone.',
  );
});
