import { z } from 'zod';
import { REASONS, SPOILS } from '../../core/index.js';
import {
  count,
  deadline,
  duration,
  forwardHeaders,
  mapping,
  orOff,
  pause,
  positiveCount,
  share,
  text,
} from '../values.js';

const staleIfError = orOff(duration).describe(
  'How long an expired answer may stand in when every target fails.',
);
const semantic = orOff(
  mapping({
    route: text,
    threshold: share.default(0.95),
    judge: text.optional(),
    timeout: deadline.optional(),
  }),
).describe(
  'Match questions by meaning. `route` embeds them, and one as similar as `threshold` (0.95) is a candidate. The route `judge` (by default this one) must then say yes within `timeout` (3s).',
);

const timeouts = mapping({
  connect: deadline.describe('To open a connection. Default: 5s.'),
  first_token: deadline.describe(
    "To a stream's first token. Default: 120s, which spares the last ready target.",
  ),
  idle: deadline.describe('Silence within a stream. Default: 120s.'),
  response: deadline.describe('To the end of a JSON reply. Default: 10m.'),
  total: deadline.describe('The whole request, with all its attempts. Default: 15m.'),
}).partial();
const slow = z.union([
  mapping({
    first_token: deadline.describe('A first token later than this is slow. Learned by default.'),
    tokens_per_second: z
      .number()
      .positive()
      .describe('An answer slower than this is slow. Learned by default.'),
  }).partial(),
  z.boolean(),
]);

export const settings = mapping({
  retry: orOff(
    mapping({
      attempts: positiveCount.describe('Tries for each target. Default: 3.'),
      base_delay: pause.describe('The first pause, which then doubles. Default: 250ms.'),
      max_wait: pause.describe('A longer pause is skipped if another target is ready. Default: 2s.'),
      patience: pause.describe("All of a request's waits together. Default: 30s."),
    }).partial(),
  ),
  timeouts,
  slow: slow.describe('False never degrades a target.'),
  wait_out: orOff(deadline).describe(
    'How long to hold a request that every target has failed for a passing reason.',
  ),
  breaker: orOff(
    mapping({
      failures: positiveCount.describe('Failed attempts in a row that open a circuit breaker. Default: 5.'),
      cooldown: pause.describe('The time until a target that is down or degraded is probed. Default: 30s.'),
    }).partial(),
  ),
  heartbeat: orOff(pause).describe('The silence after which a stream gets a sign of life. Default: 15s.'),
  fallback_on: orOff(z.array(z.enum(REASONS))).describe(
    'Replaces the list of reasons that move a request to the next target.',
  ),
  repair_params: z.boolean().describe('Mend a parameter that a provider refuses. Default: true.'),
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
  repair_tool_calls: z.boolean().describe('Mend malformed tool calls, or send them back.'),
  hedge: z
    .union([z.enum(['auto']), deadline, z.literal(false)])
    .describe(
      "Race the next target when a stream has no first token by then. `auto` races any call that is far past its target's usual.",
    ),
  cache: orOff(
    mapping({
      ttl: duration.describe('How long an answer is fresh. Default: 5m.'),
      stale_if_error: staleIfError,
      semantic,
    }).partial(),
  ).describe('Answer repeated requests from memory.'),
  stale_if_error: staleIfError.describe('The same as `cache.stale_if_error`.'),
  semantic: semantic.describe('The same as `cache.semantic`.'),
  forward_headers: orOff(forwardHeaders).describe("More of a caller's headers to send on this route."),
}).partial();

/** What a target says of how it is tried. */
export const targetSettings = mapping({
  chaos: mapping({
    rate: share,
    faults: z
      .array(z.enum([...REASONS, ...SPOILS]))
      .min(1)
      .default(['overloaded']),
  })
    .describe('A drill: the `rate` of attempts to spoil, from 0 to 1, and the `faults` to draw from.')
    .optional(),
  timeouts: timeouts
    .describe("Replaces the route's, field by field. Here `total` bounds one attempt.")
    .optional(),
  slow: slow.describe("Replaces the route's thresholds, field by field. False never degrades it.").optional(),
});

export type SettingsSpec = z.output<typeof settings>;
export type TargetSettingsSpec = z.output<typeof targetSettings>;
