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
const semantic = orOff(mapping({ route: text, threshold: share.default(0.95) }));

const timeouts = mapping({
  connect: deadline,
  first_token: deadline,
  idle: deadline,
  response: deadline,
  total: deadline,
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
    mapping({ attempts: positiveCount, base_delay: pause, max_wait: pause, patience: pause }).partial(),
  ),
  timeouts,
  slow: slow.describe(
    'When a target counts as degraded, and is passed for the next. By default that is learned from its traffic.',
  ),
  wait_out: orOff(deadline).describe(
    'How long to hold a request that every target has failed for a passing reason. Off by default.',
  ),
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
  hedge: z
    .union([z.enum(['auto']), deadline, z.literal(false)])
    .describe(
      "Race the next target when a stream has no first token by then. `auto` races any call that is far past its target's usual. Off by default.",
    ),
  cache: orOff(mapping({ ttl: duration, stale_if_error: staleIfError, semantic }).partial()),
  stale_if_error: staleIfError,
  semantic,
  forward_headers: orOff(forwardHeaders),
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
    .describe(
      'A drill: failures to inject. `slow` holds a call back for 8 s, and `trickle` slows its stream.',
    )
    .optional(),
  timeouts: timeouts
    .describe("Replaces the route's, field by field. Here `total` bounds one attempt.")
    .optional(),
  slow: slow.describe("Replaces the route's thresholds, field by field. False never degrades it.").optional(),
});

export type SettingsSpec = z.output<typeof settings>;
export type TargetSettingsSpec = z.output<typeof targetSettings>;
