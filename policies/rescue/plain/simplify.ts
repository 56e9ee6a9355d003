// The simplifications that are made to a prompt, and what each calls for in the reply.
import {
  isObject,
  type PolicyContext,
  type Prompt,
  type ReplyEditor,
  type Rewritten,
  type Simplification,
} from '../../../src/core/index.js';
import { withinTimeLimit } from '../schema/time-limit.js';
import type { Simplify } from './edit.js';
import * as history from './history.js';
import * as options from './options.js';
import * as reply from './reply.js';
import * as schemas from './schemas.js';
import * as tools from './tools.js';

/** In the order in which they are applied: one that adds a turn comes before those that put turns in order. */
const OVER_PROMPT = {
  cache_marks: options.withoutCacheMarks,
  added_caching: options.withoutAddedCaching,
  effort: options.without('effort', 'thinkingBudget'),
  verbosity: options.without('verbosity'),
  temperature: options.without('temperature'),
  top_p: options.without('topP'),
  top_k: options.without('topK'),
  seed: options.without('seed'),
  presence_penalty: options.without('presencePenalty'),
  frequency_penalty: options.without('frequencyPenalty'),
  user: options.without('user'),
  limit_over_8192: options.limitedTo(8192),
  limit_over_4096: options.limitedTo(4096),
  stop: options.withoutStop,
  response_format: options.formatInWords,
  named_tool_choice: options.onlyTheChosenTool,
  tool_choice: options.choiceInWords,
  parallel_tool_calls: options.oneCallInWords,
  strict_tools: tools.withoutStrictTools,
  schema_refs: tools.eachSchema(schemas.withoutRefs),
  schema_unions: tools.eachSchema(schemas.withoutUnions),
  schema_keywords: tools.eachSchema(schemas.withCommonKeywords),
  untyped_schemas: tools.eachSchema(schemas.withTypes),
  schema_enums: tools.eachSchema(schemas.withoutEnums),
  tool_names: tools.withPlainNames,
  tool_descriptions: tools.withPlainDescriptions,
  reasoning: history.withoutReasoning,
  call_ids: history.withPlainIds,
  broken_characters: history.withWholeCharacters,
  image_detail: history.withoutImageDetail,
  error_results: history.errorsInWords,
  media_in_results: history.mediaAfterResults,
  system_turns: history.withoutLaterSystem,
  system_role: history.withoutSystemRole,
  parallel_calls: history.oneCallATurn,
  empty_content: history.withTextInEveryTurn,
  prefill: history.endingWithUser,
  user_after_results: history.answeringResults,
} satisfies Partial<Record<Simplification, Simplify>>;

export const PROMPT_SIMPLIFICATIONS = Object.keys(OVER_PROMPT) as (keyof typeof OVER_PROMPT)[];

/** These are what `repair_params` allows. */
export const PARAM_SIMPLIFICATIONS: readonly Simplification[] = [
  ...(['temperature', 'top_p', 'top_k', 'seed', 'presence_penalty', 'frequency_penalty'] as const),
  ...(['limit_over_4096', 'limit_over_8192', 'limit_name'] as const),
];

/** These lose something that the caller asked for, so the caller is told. */
const LOSSY: readonly Simplification[] = [
  ...PARAM_SIMPLIFICATIONS,
  ...(['effort', 'verbosity', 'reasoning', 'cache_marks', 'strict_tools', 'image_detail', 'user'] as const),
];

/** The prompt with these simplifications, and those of them that changed it. */
export function simplify(given: Prompt, names: readonly Simplification[]) {
  const changed: Simplification[] = [];
  let prompt = given;
  for (const name of PROMPT_SIMPLIFICATIONS.filter((each) => names.includes(each))) {
    const simpler = OVER_PROMPT[name](prompt);
    if (simpler !== prompt) changed.push(name);
    prompt = simpler;
  }
  return { prompt, changed };
}

/** The validator is slow to load, and few routes ever need it. */
let validator: typeof import('../schema/violations.js') | undefined;

async function loadValidator(): Promise<void> {
  validator ??= await import('../schema/violations.js');
}

function checkFormat({ options: { format } }: Prompt, context: PolicyContext): ReplyEditor {
  const schema = format?.schema;
  return reply.checkJson((value) => {
    if (!schema) return isObject(value) ? undefined : 'is not an object';
    // The violations quote the schema and the answer, so they stay out of a message that may be logged.
    const found = withinTimeLimit(() => validator?.violations(context, schema, value, 'answer'));
    return found && 'does not fit the schema';
  });
}

/** No editor keeps the prompt, since a stream outlives its request. */
const REPLY_EDITORS: readonly [Simplification, (asked: Prompt, context: PolicyContext) => ReplyEditor][] = [
  ['tool_names', reply.restoreNames],
  ['parallel_tool_calls', reply.keepFirstCall],
  ['stop', reply.applyStop],
  ['tool_choice', reply.checkToolChoice],
  ['response_format', checkFormat],
];

export function rewritten(
  context: PolicyContext,
  asked: Prompt,
  names: readonly Simplification[],
): Omit<Rewritten, 'keptFields'> {
  const { prompt, changed } = simplify(asked, names);
  const losesStrictness =
    asked.tools.some(({ strict }) => strict) && changed.some((name) => name.includes('schema'));
  const editors = REPLY_EDITORS.filter(([name]) => changed.includes(name));
  return {
    prompt,
    leftOut: [
      ...changed.filter((name) => LOSSY.includes(name)),
      ...(losesStrictness ? ['strict_tools'] : []),
    ],
    replyEditor: () =>
      reply.chain([reply.withoutNativeCalls(), ...editors.map(([, make]) => make(asked, context))]),
    load: changed.includes('response_format') ? loadValidator : undefined,
  };
}
