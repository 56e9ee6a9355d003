import { z } from 'zod';
import { notify } from '../notify.js';
import { redis } from '../redis.js';
import {
  count,
  deadline,
  forwardHeaders,
  listOf,
  mapping,
  origin,
  orOff,
  pause,
  positiveCount,
  secret,
  size,
  text,
} from '../values.js';
import { client } from './client.js';
import { provider } from './provider.js';
import { settings } from './settings.js';
import { targets } from './target.js';

export type { ProviderSpec } from './provider.js';
export type { SettingsSpec, TargetSettingsSpec } from './settings.js';
export type { PlacesSpec, TargetSpec } from './target.js';

const limits = mapping({
  max_body: size,
  max_in_flight: positiveCount,
  max_buffered: size,
  max_reply: size,
  max_error_body: size,
  max_event: size,
  max_held: size,
  max_queue: count.min(0),
  max_cache: size,
  body_timeout: deadline,
  read_timeout: deadline,
}).partial();

const ledger = mapping({ path: text, keep_days: positiveCount.optional() });
const recorder = mapping({
  path: text,
  record: z.enum(['all', 'failures']).optional(),
  max_size: size.optional(),
  max_files: positiveCount.optional(),
});

const providerName = z
  .string()
  .regex(/^[^\s/]+$/, "a provider's name cannot hold a slash or a space. Rename it.");

// A section whose every line is commented out is null.
export const configSchema = mapping({
  $schema: z.string(),
  providers: z
    .record(providerName, provider.nullish())
    .nullable()
    .describe('Where models are served, by name.'),
  routes: z
    .record(text, z.union([targets, mapping({ targets, ...settings.shape })]))
    .nullable()
    .describe(
      'By the name that callers put in "model", or a pattern such as "claude-*". "*" takes all other names.',
    ),
  defaults: settings.nullable().describe('Settings for every route.'),
  clients: z
    .record(text, client)
    .nullable()
    .describe('Who may call. Left out, any key is taken; empty, none is.'),
  admin_key: secret.describe('Opens the status page when there are clients. It may be a hash, `sha256:HEX`.'),
  cors: listOf(origin).describe('The origins that may call from a browser.'),
  drain: pause.describe('How long running calls get to finish after SIGTERM: 25s.'),
  direct: z.boolean().describe('Whether clients may ask for provider/model: false.'),
  forward_headers: forwardHeaders.describe("More of a caller's headers to send upstream."),
  passthrough: orOff(text).describe(
    'The provider that takes files, batches and any other call that names no model.',
  ),
  notify: notify.describe(
    'A webhook URL, or a list, that is told of dead keys, outages, budgets and refused reloads.',
  ),
  limits: limits.nullable(),
  ledger: z.union([text, ledger]).describe('The SQLite file that records usage.'),
  redis: redis.describe('Shares state between replicas.'),
  recorder: z.union([text, recorder]).describe('The JSONL file that records requests, prompts included.'),
}).partial();

/** A config as it is written. */
export type ConfigInput = z.input<typeof configSchema>;
export type ConfigSpec = z.output<typeof configSchema>;
