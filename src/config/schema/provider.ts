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
  type: z
    .enum(Object.keys(PRESETS))
    .describe("The preset. Default: the provider's name, or `openai` if that is no preset."),
  base_url: baseUrl.describe("The root of the API, in place of the preset's."),
  keys: keyList.describe("A list, or one comma-separated string. Default: the preset's variable."),
  key: keyList.describe('Another name for `keys`.'),
  key_file: text.describe('A file to read the keys from.'),
  key_command: z
    .array(z.string(), { error: 'a list of arguments such as [gcloud, auth, print-access-token]' })
    .refine((argv) => argv[0], 'names no program. Put one first in the list.')
    .describe('A program that prints the keys, and its arguments.'),
  key_refresh: deadline.describe('How often keys are read again. Default: 1m for a file, and otherwise 5m.'),
  key_timeout: deadline.describe('How long `key_command`, or signing in to a cloud, may take. Default: 10s.'),
  key_order: z
    .enum(['round_robin', 'in_order'])
    .describe('Whether keys take turns, or the first ready one serves. Default: round_robin.'),
  headers: z
    .record(headerName, z.union([headerValue, z.int().transform(String)], { error: 'text' }))
    .describe('Headers to send with every call.'),
  ca: text.describe('Certificates to trust: the path of a PEM file, or the PEM itself.'),
  api_version: text.describe("Azure's API version, or the `anthropic-version` for callers that send none."),
  ...CLOUD_KEYS.bedrock,
  ...CLOUD_KEYS.vertex,
  ...CLOUD_KEYS.azure,
  stream_usage: z
    .boolean()
    .describe('Ask for token usage in streams. On by default with a ledger or a price.'),
  requires_finish_reason: z
    .boolean()
    .describe('False for a server that never sends finish reasons. Default: true.'),
  forward_headers: forwardHeaders.describe("More of a caller's headers to send to this provider."),
  max_concurrent: positiveCount.describe('Calls at once.'),
  rpm: positiveCount.describe('Requests a minute.'),
  tpm: positiveCount.describe('Tokens a minute.'),
  endpoints,
  enabled: z.boolean().describe('False takes it out of every route, for maintenance.'),
}).partial();

export type ProviderSpec = z.output<typeof provider>;
