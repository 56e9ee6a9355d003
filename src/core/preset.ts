import type { EndpointName } from './dialect.js';
import type { Family } from './model.js';
import type { DialectName } from './prompt.js';

/** What is known of a kind of provider. */
export interface Preset {
  wire: 'openai' | 'anthropic' | 'gemini';
  /** Absent where each account has its own. */
  baseUrl?: string;
  /** The usual environment variables for its key, in order of preference. */
  keyVariables: readonly string[];
  /** It commonly runs with no key. */
  keyless?: boolean;
  /** It serves a subscription, so it takes the caller's login in place of a key, and bills no tokens. */
  isPlan?: boolean;
  endpoints: readonly EndpointName[];
  quirks: Quirks;
}

/** How an OpenAI-compatible API departs from the common ground. */
export interface Quirks {
  /** It takes the `developer` role and `max_completion_tokens`. */
  currentOpenAi?: boolean;
  /** Tool call ids must be nine letters and digits, or at most 40 characters. */
  toolIds?: 'nine' | 'short';
  /** What to do with thoughts in the history: drop them, or see that each assistant turn has the field. */
  reasoningFields?: 'drop' | 'require';
  /** It refuses other vendors' fields in a history. `all`: also those that OpenAI's replies and SDKs add. */
  foreignFields?: 'vendors' | 'all';
  /** It takes one system message only. */
  singleSystem?: boolean;
  /** Top-level fields that it knows by another name. */
  renames?: Readonly<Record<string, string>>;
  /** Top-level fields that it refuses, and that have no bearing on the answer. */
  drops?: readonly string[];
  /** The dialects that only one family of its models speaks. That family speaks no other. */
  familyByDialect?: Readonly<Partial<Record<DialectName, Family>>>;
  /** It refuses a request for an answer that is not streamed, so the proxy asks for a stream and gathers that. */
  onlyStreams?: boolean;
  /** The side calls that it does not serve, by their `operation`. */
  lacksOperations?: readonly string[];
  /** The version in its paths, which its own SDK adds, so that people leave it out of a base URL. */
  pathVersion?: string;
  /** The path under which it serves Messages, where that is not the path of its other APIs. */
  messagesPath?: string;
  /** The scheme of links into its own cloud's storage, which its models read besides HTTPS links. */
  storageScheme?: string;
  /** Set only where the vendor documents it: a server that ignores a prefill starts a new turn, and nothing shows that. */
  prefill?: Prefill;
}

/** How a server is asked to carry on the assistant's turn that ends a conversation. */
export interface Prefill {
  readonly dialect: DialectName;
  /** The fields to add to the request, and to that last message. */
  readonly requestFields?: Readonly<Record<string, boolean>>;
  readonly messageFields?: Readonly<Record<string, boolean>>;
  /** When the reply begins with the text that was prefilled. */
  readonly echoes: 'always' | 'in-json' | 'never';
}
