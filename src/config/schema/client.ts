import { z } from 'zod';
import { dollars, mapping, positiveCount, secret, text } from '../values.js';

export const client = mapping({
  key: secret,
  direct: z.boolean().describe('It may ask for provider/model.').optional(),
  routes: z.array(text).describe('The routes it may use: by default all.').optional(),
  passthrough: z
    .boolean()
    .describe('It may use files, batches and the like, which all such clients share.')
    .optional(),
  rpm: positiveCount.describe('Requests a minute.').optional(),
  tpm: positiveCount.describe('Tokens a minute.').optional(),
  budget: mapping({ usd: dollars, per: z.enum(['day', 'month']) })
    .describe('The most it may spend in a calendar day, week or month. It needs a `ledger`.')
    .optional(),
});
