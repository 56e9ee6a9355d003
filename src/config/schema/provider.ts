import { z } from 'zod';
import { PRESETS } from '../../../providers/presets.js';
import {
  baseUrl,
  deadline,
  forwardHeaders,
  headerName,
  headerValue,
  keyList,
  mapping,
  positiveCount,
  text,
} from '../values.js';
import { CLOUD_KEYS } from './cloud.js';
import { endpoints } from './endpoints.js';

export const provider = mapping({
  type: z.enum(Object.keys(PRESETS)).describe('The preset. Defaults to the name of the provider.'),
  base_url: baseUrl.describe("The root of the API, in place of the preset's."),
  keys: keyList.describe('A list, or one comma-separated string.'),
  key: keyList.describe('Another name for `keys`.'),
  key_file: text.describe('A file to read the keys from.'),
  key_command: z
    .array(z.string(), { error: 'a list of arguments such as [gcloud, auth, print-access-token]' })
    .refine((argv) => argv[0], 'names no program. Put one first in the list.')
    .describe('A program that prints the keys, and its arguments.'),
  key_refresh: deadline.describe(
    'How often keys are read again: 1m for a file, 5m for a command or a cloud.',
  ),
  key_timeout: deadline.describe('How long `key_command`, or signing in to a cloud, may take: 10s.'),
  key_order: z.enum(['round_robin', 'in_order']),
  headers: z.record(headerName, z.union([headerValue, z.int().transform(String)], { error: 'text' })),
  ca: text.describe('Certificates to trust: the path of a PEM file, or the PEM itself.'),
  api_version: text.describe("Azure's API version, for deployments."),
  ...CLOUD_KEYS.bedrock,
  ...CLOUD_KEYS.vertex,
  ...CLOUD_KEYS.azure,
  stream_usage: z
    .boolean()
    .describe('Ask for token usage in streams. On by default with a ledger or a price.'),
  requires_finish_reason: z.boolean().describe('Set to false for a server that never sends finish reasons.'),
  forward_headers: forwardHeaders,
  max_concurrent: positiveCount,
  rpm: positiveCount.describe('Requests a minute.'),
  tpm: positiveCount.describe('Tokens a minute.'),
  endpoints,
  enabled: z.boolean().describe('False takes it out of every route, for maintenance.'),
}).partial();

export type ProviderSpec = z.output<typeof provider>;
