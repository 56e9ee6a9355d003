import { z } from 'zod';
import { PRESETS } from '../../../providers/presets.js';
import {
  baseUrl,
  deadline,
  forwardHeaders,
  headerName,
  headerValue,
  mapping,
  positiveCount,
  text,
  writtenKeys,
} from '../values.js';
import { CLOUD_KEYS } from './cloud.js';
import { endpoints } from './endpoints.js';
import { errors } from './errors.js';

export const provider = mapping({
  type: z
    .enum(Object.keys(PRESETS))
    .describe(
      "The name of its preset. Default: the provider's own name, or `openai` if no preset has that name.",
    ),
  base_url: baseUrl.describe("The root of the API, in place of the preset's."),
  auth: z
    .enum(['key', 'caller', 'entra'])
    .describe(
      'How to sign in: with its `keys`, with the credential that came with the request (`caller`), or to Azure through Microsoft Entra. Default: key, and for `chatgpt` caller.',
    ),
  keys: writtenKeys.describe(
    "Its API keys, as a list or one comma-separated string. Default: the preset's environment variable.",
  ),
  key: writtenKeys.describe('Another name for `keys`.'),
  key_file: text.describe('A file to read the keys from.'),
  key_command: z
    .array(z.string(), { error: 'a list of arguments such as [gcloud, auth, print-access-token]' })
    .refine((argv) => argv[0], 'names no program. Put one first in the list.')
    .describe('A command that prints the keys, as a list of the program and its arguments.'),
  key_refresh: deadline.describe(
    'How often keys from a file, a command or a cloud are fetched again. Default: 1m for a file, and otherwise 5m.',
  ),
  key_timeout: deadline.describe('How long `key_command`, or signing in to a cloud, may take. Default: 10s.'),
  key_order: z
    .enum(['round_robin', 'in_order'])
    .describe(
      'Whether the keys take turns, or the first that is not on cooldown is always used. Default: round_robin.',
    ),
  headers: z
    .record(headerName, z.union([headerValue, z.int().transform(String)], { error: 'text' }))
    .describe('Headers to send with every attempt.'),
  ca: text.describe('Certificates to trust: the path of a PEM file, or the PEM itself.'),
  api_version: text.describe("Azure's API version, or the `anthropic-version` for callers that send none."),
  ...CLOUD_KEYS.bedrock,
  ...CLOUD_KEYS.vertex,
  ...CLOUD_KEYS.azure,
  stream_usage: z
    .boolean()
    .describe(
      'Whether to ask the provider to report token usage in streams. Default: true if there is a `ledger` or one of its targets has a `price`.',
    ),
  requires_finish_reason: z
    .boolean()
    .describe(
      'Whether a reply with no finish reason counts as cut short. Set it to false for a server that never sends one. Default: true.',
    ),
  forward_headers: forwardHeaders.describe(
    "The names of a caller's headers to pass on to this provider, besides the usual ones.",
  ),
  max_concurrent: positiveCount.describe('The most attempts to run at once, over all its keys.'),
  rpm: positiveCount.describe('The most attempts to make in a minute, over all its keys.'),
  tpm: positiveCount.describe('The most tokens to use in a minute, over all its keys.'),
  endpoints,
  errors,
  enabled: z.boolean().describe('Set it to false to take the provider out of every route, for maintenance.'),
}).partial();

export type ProviderSpec = z.output<typeof provider>;
