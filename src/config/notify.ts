import { z } from 'zod';
import { urlOf } from './values.js';

// A URL may hold commas, so a string is split only where another URL begins.
const BETWEEN_URLS = /[\s,]+(?=https?:\/\/)/i;

const webhook = z
  .string()
  .refine(
    (written) => !/\s/.test(written) && /^https?:$/.test(urlOf(written)?.protocol ?? ''),
    'not an http or https URL. Write it in full, as in "https://hooks.example.com/understudy".',
  );

export const notify = z
  .union([z.string(), z.array(z.string())], { error: 'a URL or a list of URLs' })
  .transform((urls) => [
    ...new Set((typeof urls === 'string' ? urls.split(BETWEEN_URLS) : urls).filter(Boolean)),
  ])
  .pipe(z.array(webhook));
