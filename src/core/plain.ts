// The plain form of a request: the same task, said as simply as any server takes it.
import type { AnswerEvent } from './answer.js';
import type { Failure } from './failure.js';
import { isContentField, isLimitField } from './fields.js';
import type { Body } from './json/body.js';
import type { DialectName, Prompt } from './prompt.js';
import type { Target } from './route.js';

/**
 * Each simplification, with what a target that needs it does not take. They are put back in this order. So the one
 * that costs most to lose comes first, and where either of two would do, the later one stays.
 */
export const SIMPLIFICATIONS = {
  stream: 'a request to stream',
  api: 'this request in its usual API',
  cache_marks: 'cache marks',
  added_caching: 'the cache marks or cache key that a translation adds',
  reasoning: 'reasoning in the history',
  effort: 'a reasoning effort',
  limit_over_4096: 'a token limit over 4,096',
  limit_over_8192: 'a token limit over 8,192',
  response_format: 'a response format',
  tool_choice: 'a tool_choice',
  named_tool_choice: 'a tool_choice that names a tool',
  parallel_tool_calls: 'parallel_tool_calls',
  stop: 'stop sequences',
  temperature: 'temperature',
  top_p: 'top_p',
  top_k: 'top_k',
  seed: 'seed',
  presence_penalty: 'presence_penalty',
  frequency_penalty: 'frequency_penalty',
  verbosity: 'verbosity',
  system_role: 'the system role',
  system_turns: 'a system message after the start',
  prefill: "a history that ends with the assistant's turn",
  parallel_calls: 'several tool calls in one turn',
  user_after_results: "a user's turn straight after a tool result",
  empty_content: 'a turn with no text',
  media_in_results: 'media in a tool result',
  error_results: 'a tool result that is marked as an error',
  image_detail: "an image's detail",
  broken_characters: 'a NUL or half a character',
  strict_tools: 'strict tools',
  untyped_schemas: 'a schema with no type',
  schema_unions: 'a union in a schema',
  schema_enums: 'an enum in a schema',
  schema_keywords: "a schema's rarer keywords",
  schema_refs: 'a $ref in a schema',
  tool_descriptions: "a tool's description that is missing or long",
  tool_names: "a tool's name that is long or has punctuation",
  call_ids: "a tool call's id other than nine letters and digits",
  user: "the end user's id",
  betas: 'beta headers',
  stream_options: 'stream_options',
  optional_fields: 'fields that only restate a default or ask for extras',
  content_lists: 'text as a list of parts',
  limit_name: 'the usual name of the token limit',
  rewrite: 'the request as its caller wrote it',
} as const;

const FIELD = 'field:';

/** `field:NAME` leaves out a top-level field that a `Prompt` has no place for. */
export type Simplification = keyof typeof SIMPLIFICATIONS | `${typeof FIELD}${string}`;

export const withoutField = (name: string): Simplification => `${FIELD}${name}`;

/** The top-level field that a simplification leaves out, if it is of that kind. */
export const fieldOf = (name: string): string | undefined =>
  name.startsWith(FIELD) ? name.slice(FIELD.length) : undefined;

/** What a target that needs these simplifications does not take, in words. */
export function notTakenInWords(names: readonly string[]): string {
  const words: Readonly<Record<string, string>> = SIMPLIFICATIONS;
  return names
    .map((name) => (fieldOf(name) ? `the field ${fieldOf(name)}` : (words[name] ?? name)))
    .join('; ');
}

/** How far the search for a target's simplifications has got. It takes a request that has all three lists. */
export interface Narrowing {
  /** It refused a request that lacked one of these, or named it. */
  readonly needed: readonly Simplification[];
  /** It is thought to need at least one of these. */
  readonly suspects: readonly Simplification[];
  readonly untested: readonly Simplification[];
  /** The status of the refusal that began the search. A server may refuse with one that usually means an outage. */
  readonly status: number;
}

/** How an attempt's request was simplified. */
export interface PlainForm {
  readonly applied: readonly Simplification[];
  /** What this attempt puts back, to see whether the target takes it. */
  readonly trial: readonly Simplification[];
  /** What was known when the attempt began. `needed` is what the target was found not to take. */
  readonly known: Narrowing;
}

/** Gives the events that the caller should have in place of one. It serves one reply. */
export type ReplyEditor = (event: AnswerEvent) => readonly AnswerEvent[];

/** A request that is written afresh from its prompt, even for a target of the caller's own dialect. */
export interface Rewritten {
  readonly prompt: Prompt;
  /** The caller's top-level fields that a target of the same dialect still gets. */
  readonly keptFields: readonly string[];
  /** The simplifications that changed what was asked. */
  readonly leftOut: readonly string[];
  /** Makes the reply one to the request as the caller wrote it. */
  replyEditor(): ReplyEditor;
  /** Set where that editor needs a library. It must settle before the reply comes. */
  load?(): Promise<void>;
}

/** A dialect's part in the plain form. */
export interface PlainDialect {
  /** The simplifications of spelling, which a `Prompt` cannot express. Each edits a body of this dialect. */
  readonly edits: Readonly<Partial<Record<Simplification, (body: Body, target: Target) => Body>>>;
  /** What this request can ill do without. It is simplified only if the plain form is refused too. */
  lastResorts?(body: Body, target: Target): readonly Simplification[];
  /** Refusals whose words tell what is needed. They save the search, and apply to a first target too. */
  readonly refusals?: readonly (readonly [(failure: Failure) => boolean, ...Simplification[]])[];
}

/** The API that a server implements best, if it has several. */
export const BASIC_DIALECT: DialectName = 'chat';

const PROMPT_FIELD =
  /^(?:stream(?:_options)?|tools|tool_choice|parallel_tool_calls|stop(?:_sequences)?|response_format|text|output_(?:config|format)|reasoning(?:_effort)?|thinking|verbosity|temperature|top_p|seed|(?:presence|frequency)_penalty|user|safety_identifier|cache_control|(?:generation|tool)(?:Config|_config))$/;

/** A translation writes this top-level field from the `Prompt`, in every dialect that has it. */
export const isPromptField = (name: string): boolean =>
  PROMPT_FIELD.test(name) || isLimitField(name) || (isContentField(name) && name !== 'prediction');
