import { z } from 'zod';
import { guard } from '../guard.js';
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
  max_body: size.describe('The largest request body. A larger one gets a 413. Default: 32MB.'),
  max_in_flight: positiveCount.describe(
    'The most requests to serve at once. When it is reached, the client with the most requests gets a 503. Default: 10000.',
  ),
  max_buffered: size.describe(
    'The memory for the bodies and replies of all running requests. When it is full, the client that holds the most gets a 503. Default: 256MB, or twice `max_body` if that is more.',
  ),
  max_reply: size.describe(
    'The largest JSON reply from a provider, and the most text of a stream that is kept for a rescue. Default: 64MB.',
  ),
  max_error_body: size.describe("How much of a provider's error body is read. Default: 1MB."),
  max_event: size.describe("The largest single event in a provider's stream. Default: 16MB."),
  max_held: size.describe('How much of a stream may be held back before its first token. Default: 16MB.'),
  max_queue: count
    .min(0)
    .describe(
      'The most requests that may wait for room under the limits of one provider. Any more get a 429. Default: 1000.',
    ),
  max_cache: size.describe('The memory for the response cache. Default: 64MB.'),
  body_timeout: deadline.describe('How long a caller may take to send its request. Default: 60s.'),
  read_timeout: deadline.describe(
    'How long a caller may leave its reply unread before it is disconnected. Default: 60s.',
  ),
}).partial();

const ledger = mapping({
  path: text.describe('The path of the SQLite file, when `ledger` is written as a mapping.'),
  keep_days: positiveCount
    .describe('How many days each request is kept. Older ones are merged into daily totals. Default: 90.')
    .optional(),
});
const recorder = mapping({
  path: text.describe('The path of the JSONL file, when `recorder` is written as a mapping.'),
  record: z
    .enum(['all', 'failures'])
    .describe(
      'Which requests to record. `failures` records only those that had a failed attempt. Default: all.',
    )
    .optional(),
  max_size: size.describe('The size at which the file is rotated. Default: 64MB.').optional(),
  max_files: positiveCount
    .describe('How many files are kept, counting the current one. Default: 5.')
    .optional(),
});

/** How a route's requests are served, and what they must pass first. */
const routeSettings = mapping({
  ...settings.shape,
  guard: guard
    .describe(
      "The URL of a service that allows, blocks or rewrites a request's texts before they leave. A list of guards runs in order.",
    )
    .optional(),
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
    .describe('The servers that run the models, each under a name of your choice.'),
  routes: z
    .record(text, z.union([targets, mapping({ targets, ...routeSettings.shape })]))
    .nullable()
    .describe(
      'The targets to try for each name that callers put in `model`. A name may be a pattern such as `claude-*`, and `*` takes all other names.',
    ),
  defaults: routeSettings.nullable().describe('Settings for every route that does not have its own.'),
  clients: z
    .record(text, client.nullable())
    .nullable()
    .describe(
      'Who may use the proxy, each under a name. If this is left out, any key is accepted. If it is empty, none is.',
    ),
  admin_key: secret.describe(
    'The key for the status page, which is closed without one if there are clients. It may be given as its hash, `sha256:HEX`.',
  ),
  cors: listOf(origin).describe(
    'The origins of web pages that may use the proxy from a browser. `*` allows any.',
  ),
  drain: pause.describe(
    'The longest that running requests may take to finish after SIGTERM. By default they all finish.',
  ),
  direct: z
    .boolean()
    .describe(
      'Whether clients may bypass the routes by asking for `provider/model`. With no `clients`, any caller may. Default: false.',
    ),
  forward_headers: forwardHeaders.describe(
    "The names of a caller's headers to pass on to every provider, besides the usual ones.",
  ),
  passthrough: orOff(text).describe(
    'The provider that takes files, batches and any other request that names no model.',
  ),
  notify: notify.describe(
    'The URL of a webhook, or a list of them, to tell of dead keys, outages, spent budgets and refused reloads.',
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
