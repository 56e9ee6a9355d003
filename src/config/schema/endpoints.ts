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
  .describe(
    'The APIs that it serves. A request in a dialect that is not listed is translated into the first that is.',
  );
