import type { SkipReason } from '../../core/index.js';

type Words = [meaning: string, advice?: string];

const OUTAGE = "See the provider's status page. If it happens often, add another provider to the route.";
const BAD_ANSWER =
  'Add a fallback and `resume`. If the answer was what you wanted, set `check_answers: false` on the route.';
const CHECK_KEYS =
  'Replace the key, or check its permissions. `understudy doctor` tries every key on every target.';

const REASONS: Record<SkipReason, Words> = {
  rate_limit: ['the key was rate limited', 'Add keys or a fallback, or ask the provider for a higher limit.'],
  auth: ['the provider refused the key', CHECK_KEYS],
  billing: ['the key is out of credit', "Add credit at the provider, or raise the account's spending limit."],
  forbidden: ['the key may not use this model', CHECK_KEYS],
  overloaded: ['the provider was overloaded', OUTAGE],
  server_error: ['the provider had an error of its own', OUTAGE],
  connection: [
    'the connection failed or was cut',
    "Check the provider's `base_url`, and the network on the way.",
  ],
  empty_reply: ['the reply held no answer', OUTAGE],
  no_answer: ['the model thought, and then said nothing', BAD_ANSWER],
  repetition: ['the model repeated itself without end', BAD_ANSWER],
  leaked_tool_call: [
    'the model wrote a tool call as text',
    "Check the server's tool-call parser, or turn on `repair_tool_calls`.",
  ],
  malformed_tool_call: [
    "a tool call's name or arguments could not be read",
    'Turn on `repair_tool_calls`, or use a larger model.',
  ],
  timeout: ['the answer took too long', "If the model is only slow, raise the route's `timeouts`."],
  upstream_rate_limit: ['the host behind the provider was rate limited', OUTAGE],
  model_not_found: ['no such model is known', "Check the model's name, in the request and in the config."],
  tls: [
    'the secure connection could not be made',
    "Check the provider's certificate, and NODE_EXTRA_CA_CERTS.",
  ],
  context_overflow: [
    "the prompt was too long for the model's window",
    'Shorten the prompt, add a target with a larger window, or turn on `compression`.',
  ],
  reply_too_large: [
    "the reply was over one of the proxy's limits",
    'Ask for less at once, or raise the limit.',
  ],
  payload_too_large: ['the request was too large', 'Send fewer or smaller images and files.'],
  output_cap: ["the token limit was above the model's own", 'Ask for fewer output tokens.'],
  unsupported_parameter: [
    'the model refused a parameter',
    "Leave out the parameter that the caller's error names.",
  ],
  unproven_join: [
    'its reply did not show that it carried on the answer that was cut',
    'Set resume: whole, which needs no join, or use a larger model.',
  ],
  thinking_exhausted: [
    'the model spent all its tokens on thinking',
    'Allow more output tokens, or ask for less reasoning.',
  ],
  bad_request: [
    'the request was not valid',
    "Mend the request. The caller's error says what is wrong with it.",
  ],
  content_policy: ["the provider's content filter refused it", 'Reword the prompt.'],
  unsupported: ['it cannot do what the request asks'],
  limit: [
    'it was at its configured limit',
    "Raise the provider's `rpm`, `tpm` or `max_concurrent`, if it allows more.",
  ],
  disabled: ['it was out for maintenance'],
  degraded: ['it was doing far worse than usual'],
};

/** The proxy's own refusals. */
const CODES: Record<string, Words> = {
  budget_exceeded: [
    'the budget of the client or its end user was used up',
    "Raise the client's `budget`, or wait until it resets.",
  ],
  client_rate_limit: [
    'the client or its end user was at its rate limit',
    "Slow the caller down, or raise the client's `rpm` or `tpm`.",
  ],
  model_unpriced: [
    'the client has a budget, and the request has no price',
    'Give the target a `price` or a `base_model`. Audio, images, batches and background responses need a client with no budget.',
  ],
  user_blocked: ['the end user is blocked', "Remove the user from the client's `blocked`."],
  key_set_unavailable: [
    "the token's key set could not be fetched",
    "Check the client's `jwks_url`. The log has the cause.",
  ],
  route_not_allowed: ['the client may not use that route', "Add the route to the client's `routes`."],
  invalid_api_key: ['the client key was missing or wrong', 'Give the caller a key from `clients`.'],
};

const WORDS = new Map(Object.entries({ ...REASONS, ...CODES }));

export const ADVICE = new Map<string | undefined, string | undefined>(
  [...WORDS].map(([code, [, advice]]) => [code, advice]),
);

/** Puts a code into words, followed by the code itself, since the log and the metrics use that. */
export const meaningOf = (code: string): string =>
  WORDS.has(code) ? `${WORDS.get(code)?.[0]} (${code})` : code;
