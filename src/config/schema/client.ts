import { z } from 'zod';
import { dollars, keyList, mapping, positiveCount, refuse, secret, text, urlOf } from '../values.js';

const DAY_MS = 86_400_000;

const expires = z.string({ error: 'a date such as 2027-01-31' }).transform((written, context) => {
  if (z.iso.date().safeParse(written).success) return Date.parse(written) + DAY_MS;
  const time = written.replace(' ', 'T').replace(/(T\d\d:\d\d)(?=[Z+-])/, '$1:00');
  if (z.iso.datetime({ offset: true }).safeParse(time).success) return Date.parse(time);
  return refuse(
    context,
    'not a date. Write year-month-day, as in 2027-01-31, or a time with its zone, as in 2027-01-31T18:00:00Z.',
  );
});

export const budget = mapping({ usd: dollars, per: z.enum(['day', 'week', 'month']) });

const perUser = mapping({
  rpm: positiveCount.describe('The most requests that one end user may send in a minute.'),
  tpm: positiveCount.describe('The most tokens that one end user may use in a minute.'),
  budget: budget.describe(
    'The most that one end user may spend in a day, a week or a month, as in `{ usd: 5, per: month }`. It needs a `ledger`.',
  ),
}).partial();

// Whoever holds a token can try secrets against it offline, so a short one would soon be guessed.
const signingSecret = secret.min(
  32,
  'too short to sign tokens with. Use 32 random characters or more, such as a key from `understudy key`.',
);

const keySetUrl = z.string().refine((written) => {
  const { protocol, hostname = '', username, password } = urlOf(written) ?? {};
  const isLocal = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
  return (protocol === 'https:' || (protocol === 'http:' && isLocal)) && !username && !password;
}, 'not an https URL with no password in it. Whoever could change the key set on its way could sign any token.');

const jwt = mapping({
  secret: z
    .union([signingSecret, z.array(signingSecret).min(1)])
    .describe(
      'The secret that its tokens are signed with, of 32 characters or more. A list of them lets you rotate it.',
    ),
  jwks_url: keySetUrl.describe(
    "The URL of an identity provider's public keys, in place of `secret`. It needs `issuer` and `audience`.",
  ),
  issuer: text.describe("What a token's `iss` must be."),
  audience: text.describe("What a token's `aud` must be, or hold."),
})
  .partial()
  .refine(({ secret, jwks_url }) => !secret !== !jwks_url, 'needs either `secret` or `jwks_url`.')
  .refine(
    ({ jwks_url, issuer, audience }) => !jwks_url || (issuer && audience),
    'needs `issuer` and `audience` beside `jwks_url`, or tokens that were made for other apps would work here.',
  );

export const client = mapping({
  keys: keyList
    .nullable()
    .describe(
      "The client's keys, as a list or one comma-separated string. Each may be given as its hash, `sha256:HEX`. A client with none, and no `jwt`, cannot send requests.",
    )
    .optional(),
  key: z.union([secret, keyList]).nullable().describe('Another name for `keys`.').optional(),
  jwt: jwt.describe('Lets it take signed tokens as keys. Each token names one end user.').optional(),
  blocked: z
    .array(z.union([text, z.int()]))
    .nullable()
    .describe("The end users who are refused, each named as in a token's `sub`.")
    .optional(),
  expires: expires
    .describe(
      'The last day, in UTC, on which its keys and tokens work, such as `2027-01-31`. A time with its zone works too.',
    )
    .optional(),
  direct: z
    .boolean()
    .describe(
      'Whether it may bypass the routes by asking for `provider/model`. Default: the top-level `direct`.',
    )
    .optional(),
  routes: z.array(text).describe('The names of the routes that it may use. Default: all.').optional(),
  passthrough: z
    .boolean()
    .describe(
      'Whether it may use files, batches and the like. All clients with this setting can see what the others stored. Default: false.',
    )
    .optional(),
  rpm: positiveCount.describe('The most requests that it may send in a minute.').optional(),
  tpm: positiveCount.describe('The most tokens that it may use in a minute.').optional(),
  budget: budget
    .describe(
      'The most that it may spend in a day, a week or a month, as in `{ usd: 200, per: week }`. A budget needs a `ledger`.',
    )
    .optional(),
  per_user: perUser.describe("Limits for each of its end users, inside the client's own.").optional(),
});

export type ClientSpec = z.output<typeof client>;
