import { z } from 'zod';
import { REASONS } from '../../core/index.js';
import { mapping, text } from '../values.js';

const MAX_RULES = 20;
const MAX_PHRASE = 200;

/** Only the proxy itself can find the others. */
const reason = z
  .enum(REASONS)
  .exclude(['connection', 'tls', 'empty_reply', 'reply_too_large', 'thinking_exhausted', 'unproven_join']);

const rule = mapping({
  status: z
    .int()
    .min(200)
    .max(599)
    .describe('The HTTP status of the error, or the one that its body states.')
    .optional(),
  phrase: text
    .refine(
      (phrase) => phrase.length <= MAX_PHRASE,
      `is over ${MAX_PHRASE} characters. Give only a few words of the error.`,
    )
    .describe("Words of the error's message, in any case, or its whole code.")
    .optional(),
  reason: reason.describe('The reason to give such an error.'),
}).refine(
  ({ status, phrase }) => status !== undefined || phrase !== undefined,
  'fits every error. Give it a status, a phrase or both.',
);

export const errors = z
  .array(rule)
  .max(MAX_RULES)
  .describe(
    "What this provider's errors mean. The first rule that fits decides, ahead of the proxy's own rules.",
  );
