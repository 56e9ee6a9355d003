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
  'How long after it expires a cached answer may still be served, if every target fails.',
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
  connect: deadline.describe('The time allowed to open a connection. Default: 5s.'),
  first_token: deadline.describe(
    "The time allowed for a stream's first token. Default: 120s, or as long as `response` when no other target is ready.",
  ),
  idle: deadline.describe('The longest silence allowed within a stream. Default: 120s.'),
  response: deadline.describe('The time allowed for a whole JSON reply. Default: 10m.'),
  total: deadline.describe(
    'The time allowed for a request, with all its attempts. Default: 15m, plus `wait_out`.',
  ),
}).partial();
const slow = z.union([
  mapping({
    first_token: deadline.describe(
      'An attempt whose first token takes longer than this counts as slow. Default: learned from the traffic.',
    ),
    tokens_per_second: z
      .number()
      .positive()
      .describe('A stream that is slower than this counts as slow. Default: learned from the traffic.'),
  }).partial(),
  z.boolean(),
]);

export const settings = mapping({
  retry: orOff(
    mapping({
      attempts: positiveCount.describe('How many tries each target gets, counting the first. Default: 3.'),
      base_delay: pause.describe(
        'The backoff before the first retry. It doubles for each one after. Default: 250ms.',
      ),
      max_wait: pause.describe(
        'If a backoff would be longer than this and another target is ready, the request moves there instead. Default: 2s.',
      ),
      patience: pause.describe(
        'The longest that a request may wait in all, in backoffs, cooldowns and queues. Default: 30s.',
      ),
    }).partial(),
  ),
  timeouts,
  slow: slow.describe(
    'When a target counts as slow, so that requests skip it. Set it to false to turn this off.',
  ),
  wait_out: orOff(deadline).describe(
    'How long a request may wait for a target to return, when all are down or rate limited.',
  ),
  stay_for: orOff(duration).describe(
    'A conversation that has moved to a fallback stays there, where its prompt is cached, until it has been idle for this long. With false, it returns as soon as the primary does. Default: 5m.',
  ),
  probe_idle: orOff(deadline).describe(
    'A target or a key that has not served for this long gets the smallest real request, so that you hear of a dead fallback before you need it. Providers bill these, so it is off unless set.',
  ),
  breaker: orOff(
    mapping({
      failures: positiveCount.describe(
        'How many failed attempts in a row open the circuit breaker of a target. Default: 5.',
      ),
      cooldown: pause.describe(
        'How long a target that is down or degraded is skipped before a request probes it. Default: 30s.',
      ),
    }).partial(),
  ),
  heartbeat: orOff(pause).describe(
    'How long a stream may be silent before the proxy sends the caller a heartbeat. Default: 15s.',
  ),
  fallback_on: orOff(z.array(z.enum(REASONS))).describe(
    'The failure reasons that move a request to the next target, in place of the usual rules.',
  ),
  check_answers: z
    .boolean()
    .describe(
      'Whether an attempt fails if the model loops, only thinks, botches a tool call, or read only part of the prompt. Default: true.',
    ),
  repair_params: z
    .boolean()
    .describe(
      'Whether to lower, rename or drop a token limit or a sampling field that a provider refuses, and try again. Default: true.',
    ),
  continuation: orOff(count.min(0)).describe(
    "How many times to ask for more of an answer that the model's own output limit cut short.",
  ),
  resume: z
    .union([z.boolean(), z.enum(['text', 'whole'])])
    .describe(
      'Whether to finish a broken stream on another target. `true` holds each tool call back until it is whole. `text` lets tool calls stream, and so cannot resume inside one. `whole` holds the entire answer back until it has ended, and starts again if it breaks.',
    ),
  store: orOff(duration).describe(
    'How long to keep the turns of a Responses conversation, prompts included, so that a request which refers to them can fall back.',
  ),
  compression: orOff(z.enum(['extractive', 'summary', 'auto'])).describe(
    'How to shorten a history that does not fit the context window.',
  ),
  summary_route: orOff(text).describe(
    'The route whose model writes the summaries for `compression`. Default: this route.',
  ),
  reasoning: orOff(z.enum(['field'])).describe(
    'Set it to `field` to give chat callers all reasoning in `reasoning_content`, including any in `<think>` tags.',
  ),
  repair_tool_calls: z
    .boolean()
    .describe('Whether to repair malformed tool calls, or send them back to the model.'),
  hedge: z
    .union([z.enum(['auto']), deadline, z.literal(false)])
    .describe(
      'How long a stream may wait for its first token before the request is also sent to the next target. `auto` does so for any attempt that is far slower than is usual for its target.',
    ),
  cache: orOff(
    mapping({
      ttl: duration.describe('How long a cached answer is served. Default: 5m.'),
      stale_if_error: staleIfError,
      semantic,
    }).partial(),
  ).describe('Answers repeated requests from memory.'),
  stale_if_error: staleIfError.describe('The same as `cache.stale_if_error`.'),
  semantic: semantic.describe('The same as `cache.semantic`.'),
  forward_headers: orOff(forwardHeaders).describe(
    "The names of a caller's headers to pass on for this route, besides the usual ones.",
  ),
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
      'A drill, which makes attempts fail on purpose. `rate` is the share of them, from 0 to 1, and `faults` lists the ways to fail.',
    )
    .optional(),
  timeouts: timeouts
    .describe("Timeouts for this target. Each replaces the route's, and here `total` limits one attempt.")
    .optional(),
  slow: slow
    .describe(
      "Thresholds for this target. Each replaces the route's. With false, it is never skipped for being slow.",
    )
    .optional(),
});

export type SettingsSpec = z.output<typeof settings>;
export type TargetSettingsSpec = z.output<typeof targetSettings>;
