import { z } from 'zod';
import { PRESETS } from '../../providers/presets.js';
import { CAPABILITIES, REASONS } from '../core/index.js';
import { quote } from './problems.js';
import { redis } from './redis.js';
import {
  baseUrl,
  count,
  deadline,
  dollars,
  duration,
  forwardHeaders,
  headerName,
  headerValue,
  listOf,
  mapping,
  origin,
  orOff,
  pause,
  positiveCount,
  refuse,
  secret,
  share,
  size,
  text,
} from './values.js';

const endpoints = z
  .array(z.enum(['chat', 'responses', 'messages', 'embeddings']))
  .min(1)
  .describe('The APIs that it serves, the preferred first.');

const provider = mapping({
  type: z.enum(Object.keys(PRESETS)).describe('The preset. Defaults to the name of the provider.'),
  base_url: baseUrl.describe("The root of the API, in place of the preset's."),
  keys: listOf(secret).describe('A list, or one comma-separated string.'),
  key: listOf(secret).describe('Another name for `keys`.'),
  key_file: text.describe('A file to read the keys from.'),
  key_command: z
    .array(z.string(), { error: 'a list of arguments such as [gcloud, auth, print-access-token]' })
    .refine((argv) => argv[0], 'names no program. Put one first in the list.')
    .describe('A program that prints the keys, and its arguments.'),
  key_refresh: deadline.describe('How often keys are read again: 1m for a file, 5m for a command.'),
  key_timeout: deadline.describe('How long `key_command` may run: 10s.'),
  key_order: z.enum(['round_robin', 'in_order']),
  headers: z.record(headerName, z.union([headerValue, z.int().transform(String)], { error: 'text' })),
  ca: text.describe('Certificates to trust: the path of a PEM file, or the PEM itself.'),
  api_version: text.describe("Azure's API version, for deployments."),
  stream_usage: z
    .boolean()
    .describe('Ask for token usage in streams. On by default with a ledger or a price.'),
  requires_finish_reason: z.boolean().describe('Set to false for a server that never sends finish reasons.'),
  forward_headers: forwardHeaders,
  max_concurrent: positiveCount,
  rpm: positiveCount.describe('Requests a minute.'),
  tpm: positiveCount.describe('Tokens a minute.'),
  endpoints,
}).partial();

const capabilities = z.union([
  z
    .array(z.enum(CAPABILITIES))
    .transform((listed) => Object.fromEntries(CAPABILITIES.map((name) => [name, listed.includes(name)]))),
  mapping({ tools: z.boolean(), vision: z.boolean(), json_schema: z.boolean() }).partial(),
]);

const params = z.record(z.string(), z.unknown()).superRefine((fields, context) => {
  const reserved = { model: "Use the target's `model`.", stream: 'The caller chooses it: remove it.' };
  for (const [name, fix] of Object.entries(reserved)) {
    if (name in fields)
      context.addIssue({ code: 'custom', path: [name], message: `cannot be set here. ${fix}` });
  }
});

const fullTarget = mapping({
  provider: text,
  model: text.describe("A * stands for what the route's * matched, or for the name that the caller sent."),
  params: params.describe('Request fields to set; null drops one.').optional(),
  endpoints: endpoints.optional(),
  system_prompt: text.optional(),
  context_window: positiveCount.describe('In tokens.').optional(),
  capabilities: capabilities.optional(),
  price: mapping({ input: dollars, cached_input: dollars.optional(), output: dollars })
    .describe('Dollars per million tokens.')
    .optional(),
  chaos: mapping({
    rate: share,
    faults: z
      .array(z.enum([...REASONS, 'cut']))
      .min(1)
      .default(['overloaded']),
  })
    .describe('A drill: failures to inject.')
    .optional(),
  weight: z.number().positive().describe('Its share of the traffic of a group.').optional(),
  equivalent_to: text.describe('An embedding model whose vectors can be mixed with these.').optional(),
  requires_finish_reason: z.boolean().optional(),
});

export type TargetSpec = z.output<typeof fullTarget>;

const shortTarget = z.string({ error: '"provider/model"' }).transform((written, context): TargetSpec => {
  const [first = '', ...rest] = written.split('/');
  const target = { provider: first.trim(), model: rest.join('/').trim() };
  if (target.provider && target.model) return target;
  const lacking = target.provider && rest.length > 0 ? 'model' : 'provider';
  return refuse(
    context,
    `the target ${quote(written)} names no ${lacking}. Write provider/model, as in "openai/gpt-4.1".`,
  );
});

const target = z.union([shortTarget, fullTarget]).meta({ id: 'target' });
const group = z.array(target).min(1);
const targets = z
  .array(z.union([target, group, mapping({ group })]))
  .min(1)
  .meta({ id: 'targets', description: 'In order of preference. The first is the primary.' });

const staleIfError = orOff(duration).describe(
  'How long an expired answer may stand in when every target fails.',
);
const semantic = orOff(mapping({ route: text, threshold: share.default(0.95) }));

const settings = mapping({
  retry: orOff(
    mapping({ attempts: positiveCount, base_delay: pause, max_wait: pause, patience: pause }).partial(),
  ),
  timeouts: mapping({
    connect: deadline,
    first_token: deadline,
    idle: deadline,
    response: deadline,
    total: deadline,
  }).partial(),
  breaker: orOff(mapping({ failures: positiveCount, cooldown: pause }).partial()),
  heartbeat: orOff(pause).describe('The silence after which a stream gets SSE comments: 15s.'),
  fallback_on: orOff(z.array(z.enum(REASONS))).describe(
    'The reasons that move a request to the next target.',
  ),
  repair_params: z.boolean().describe('Mend a parameter that a provider refuses. On by default.'),
  continuation: orOff(count.min(0)).describe("How often to continue an answer cut by the model's limit."),
  resume: z
    .union([z.boolean(), z.enum(['text'])])
    .describe('Finish a broken stream on whichever target can serve. `text` does not hold tool calls back.'),
  store: orOff(duration).describe('How long to keep Responses items, prompts included, for later requests.'),
  compression: orOff(z.enum(['extractive', 'summary', 'auto'])).describe(
    'Shrink a history that does not fit.',
  ),
  summary_route: orOff(text).describe('The route that writes summaries: by default the same one.'),
  reasoning: orOff(z.enum(['field'])).describe('Move thoughts into `reasoning_content`.'),
  repair_tool_calls: z.boolean(),
  hedge: orOff(deadline).describe('Race the next target when a stream has no first token by then.'),
  cache: orOff(mapping({ ttl: duration, stale_if_error: staleIfError, semantic }).partial()),
  stale_if_error: staleIfError,
  semantic,
  forward_headers: orOff(forwardHeaders),
}).partial();

const client = mapping({
  key: secret,
  direct: z.boolean().describe('It may ask for provider/model.').optional(),
  routes: z.array(text).describe('The routes it may use: by default all.').optional(),
  rpm: positiveCount.describe('Requests a minute.').optional(),
  budget: mapping({ usd: dollars, per: z.enum(['day', 'month']) }).optional(),
});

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
  clients: z.record(text, client).nullable().describe('Who may call. With none, any key is taken.'),
  admin_key: secret.describe('Opens the status page when there are clients.'),
  cors: listOf(origin).describe('The origins that may call from a browser.'),
  drain: pause.describe('How long running calls get to finish after SIGTERM: 25s.'),
  direct: z.boolean().describe('Whether clients may ask for provider/model: false.'),
  forward_headers: forwardHeaders.describe("More of a caller's headers to send upstream."),
  limits: limits.nullable(),
  ledger: z.union([text, ledger]).describe('The SQLite file that records usage.'),
  redis: redis.describe('Shares state between replicas.'),
  recorder: z.union([text, recorder]).describe('The JSONL file that records requests, prompts included.'),
}).partial();

/** A config as it is written. */
export type ConfigInput = z.input<typeof configSchema>;
export type ConfigSpec = z.output<typeof configSchema>;
export type ProviderSpec = z.output<typeof provider>;
export type SettingsSpec = z.output<typeof settings>;
export type PlacesSpec = z.output<typeof targets>;
