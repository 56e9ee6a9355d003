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
  max_body: size.describe("A request's body. Past it, a 413. Default: 32MB."),
  max_in_flight: positiveCount.describe('Requests being served. Past it, a 503. Default: 10000.'),
  max_buffered: size.describe(
    'Bodies and replies held across all requests. Past it, a 503. Default: 256MB, or twice `max_body`.',
  ),
  max_reply: size.describe('A JSON reply, or the text of a stream that a rescue keeps. Default: 64MB.'),
  max_error_body: size.describe("How much of an error's body is read. Default: 1MB."),
  max_event: size.describe('One event of a stream. Default: 16MB.'),
  max_held: size.describe("A stream's bytes before its first token. Default: 16MB."),
  max_queue: count.min(0).describe('Requests waiting for one provider. Past it, a 429. Default: 1000.'),
  max_cache: size.describe('The response cache. Default: 64MB.'),
  body_timeout: deadline.describe('The time that a caller has to send a request. Default: 60s.'),
  read_timeout: deadline.describe('How long a caller may read nothing. Default: 60s.'),
}).partial();

const ledger = mapping({
  path: text.describe('The same as the short form.'),
  keep_days: positiveCount.describe('Older rows are rolled up by day. Default: 90.').optional(),
});
const recorder = mapping({
  path: text.describe('The same as the short form.'),
  record: z
    .enum(['all', 'failures'])
    .describe('`failures` keeps only requests that had a failed attempt. Default: all.')
    .optional(),
  max_size: size.describe('The size at which the file is rotated. Default: 64MB.').optional(),
  max_files: positiveCount.describe('The files kept. Default: 5.').optional(),
});

const providerName = z
  .string()
  .regex(/^[^\s/]+$/, "a provider's name cannot hold a slash or a space. Rename it.");

// A section whose every line is commented out is null.
export const configSchema = mapping({
  $schema: z.string().describe('Ignored. It is there for editors.'),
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
    .record(text, client.nullable())
    .nullable()
    .describe('Who may call. Left out, any key is taken; empty, none is.'),
  admin_key: secret.describe('Opens the status page when there are clients. It may be a hash, `sha256:HEX`.'),
  cors: listOf(origin).describe('The origins that may call from a browser. "*" is any.'),
  drain: pause.describe(
    'The longest that running requests may take to finish after SIGTERM. By default they all finish.',
  ),
  direct: z
    .boolean()
    .describe('Whether clients may ask for `provider/model`. With no clients, all may. Default: false.'),
  forward_headers: forwardHeaders.describe("More of a caller's headers to send upstream."),
  passthrough: orOff(text).describe(
    'The provider that takes files, batches and any other call that names no model.',
  ),
  notify: notify.describe(
    'A webhook URL, or a list, that is told of dead keys, outages, budgets and refused reloads.',
  ),
  limits: limits.nullable().describe('Caps on bodies, buffers and queues.'),
  ledger: z.union([text, ledger]).describe('The path of the SQLite file that records usage.'),
  redis: redis.describe('The URL of the Redis that replicas share.'),
  recorder: z
    .union([text, recorder])
    .describe('The path of the JSONL file that records requests, prompts included.'),
}).partial();

/** A config as it is written. */
export type ConfigInput = z.input<typeof configSchema>;
export type ConfigSpec = z.output<typeof configSchema>;
