import { z } from 'zod';

export const endpoints = z
  .array(
    z.enum([
      'chat',
      'responses',
      'messages',
      'embeddings',
      'completions',
      'moderations',
      'rerank',
      'speech',
      'transcriptions',
      'translations',
      'images',
    ]),
  )
  .min(1)
  .describe('The APIs that it serves, the preferred first.');
