// Top-level fields that a model refuses, and that the answer can do without.
import { type Body, EFFORTS, type Failure, type Workaround } from '../../../../src/core/index.js';
import { NEAREST_EFFORTS } from '../../common/efforts.js';
import { says, UNWANTED } from './complaints.js';

const OPTIONAL_FIELDS = [
  'reasoning_effort',
  'stream_options',
  'reasoning',
  'thinking',
  'enable_thinking',
  'verbosity',
  'prediction',
  'service_tier',
  'store',
  'metadata',
  'user',
  'safety_identifier',
  'cache_control',
  'prompt_cache_key',
  'prompt_cache_options',
  'prompt_cache_retention',
];

const VALUE = /(?:unsupported|invalid|supported|valid|allowed).(?:values?|levels?)|one of|should be|variant/;
/** The field was refused for its value, or because of another field, so the model may take it in another request. */
const isConditional = says(new RegExp(`${VALUE.source}|\\b(?:when|unless|while|together|function tools)\\b`));
const refusesEffort = says(/reasoning.?effort|think(?:ing)? (?:value|level)/, VALUE);

function dropping(body: Body, names: readonly string[]): Body | undefined {
  const given = names.filter((name) => body.has(name));
  return given.length > 0 ? body.with(Object.fromEntries(given.map((name) => [name, undefined]))) : undefined;
}

function refuses(name: string): (failure: Failure) => boolean {
  // A name that is also an ordinary word, such as `user`, counts only where the message calls it a field.
  const named = name.includes('_')
    ? `\\b${name.replaceAll('_', '[_. ]?')}\\b`
    : `(?:param(?:eter)?s?|arguments?|supplied|fields?|property|name|body|support)\\W{1,8}${name}\\b|['"\`]${name}\\W{1,4}(?:is not|is unsupported|param)`;
  const isNamed = says(UNWANTED, new RegExp(named));
  return (failure) => (failure.parameter === name || isNamed(failure)) && !isConditional(failure);
}

/** Ollama's words for a model that takes no effort. */
const cannotThink = says(/does not support thinking/);

const optional = (name: string): Workaround => {
  const answers = refuses(name);
  return {
    name: `no-${name}`,
    isLasting: true,
    answers: name === 'reasoning_effort' ? (failure) => answers(failure) || cannotThink(failure) : answers,
    apply: (body) => dropping(body, [name]),
  };
};

export const FIELD_WORKAROUNDS: readonly Workaround[] = [
  ...NEAREST_EFFORTS.map(([effort, nearest]) => ({
    name: `no-effort-${effort}`,
    isLasting: true,
    answers: refusesEffort,
    apply: (body: Body) =>
      body.get('reasoning_effort') === effort ? body.with({ reasoning_effort: nearest }) : undefined,
  })),
  {
    name: 'default-effort',
    isLasting: false,
    answers: refusesEffort,
    // A value that is not a known effort is the caller's mistake, so the caller should see the error.
    apply: (body) =>
      [...EFFORTS, 'default'].includes(body.get('reasoning_effort') as string)
        ? dropping(body, ['reasoning_effort'])
        : undefined,
  },
  {
    name: 'no-idle-fields',
    isLasting: true,
    answers: says(
      /stream.options|tool.choice|parallel.tool.calls|\btools\b/,
      /only|when|without|empty|too short/,
    ),
    apply: (body) =>
      dropping(body, [
        ...(body.get('stream') ? [] : ['stream_options']),
        ...(body.hasItems('tools') || forcesCall(body)
          ? []
          : ['tools', 'tool_choice', 'parallel_tool_calls']),
      ]),
  },
  {
    name: 'no-parallel_tool_calls',
    isLasting: true,
    answers: refuses('parallel_tool_calls'),
    // Only `true` can be dropped, since `false` changes the answer.
    apply: (body) => (body.get('parallel_tool_calls') ? dropping(body, ['parallel_tool_calls']) : undefined),
  },
  ...OPTIONAL_FIELDS.map(optional),
];

export function forcesCall(body: Body): boolean {
  const choice = body.get('tool_choice') ?? 'auto';
  return choice !== 'auto' && choice !== 'none';
}
