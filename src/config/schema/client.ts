import { z } from 'zod';
import { dollars, keyList, mapping, positiveCount, refuse, secret, text } from '../values.js';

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

export const client = mapping({
  keys: keyList
    .nullable()
    .describe(
      'Its keys, each as it is or as `sha256:HEX`: a list, or one comma-separated string. With none, it cannot call.',
    )
    .optional(),
  key: z.union([secret, keyList]).nullable().describe('Another name for `keys`.').optional(),
  expires: expires.describe('The last day, in UTC, on which its keys work, or the very time.').optional(),
  direct: z.boolean().describe('It may ask for provider/model.').optional(),
  routes: z.array(text).describe('The routes it may use: by default all.').optional(),
  passthrough: z
    .boolean()
    .describe('It may use files, batches and the like, which all such clients share.')
    .optional(),
  rpm: positiveCount.describe('Requests a minute.').optional(),
  tpm: positiveCount.describe('Tokens a minute.').optional(),
  budget: mapping({ usd: dollars, per: z.enum(['day', 'week', 'month']) })
    .describe('The most that it may spend: `usd`, `per` day, week or month. It needs a `ledger`.')
    .optional(),
});

export type ClientSpec = z.output<typeof client>;
