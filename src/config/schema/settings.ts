import { z } from 'zod';
import { REASONS } from '../../core/index.js';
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

export const settings = mapping({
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

/** What a target says of how it is tried. */
export const targetSettings = mapping({
  chaos: mapping({
    rate: share,
    faults: z
      .array(z.enum([...REASONS, 'cut']))
      .min(1)
      .default(['overloaded']),
  })
    .describe('A drill: failures to inject.')
    .optional(),
});

export type SettingsSpec = z.output<typeof settings>;
export type TargetSettingsSpec = z.output<typeof targetSettings>;
