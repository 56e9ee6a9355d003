// A conversation in no dialect's shape. Rescues edit it, and translation passes through it.
import type { Verbatim } from './json/text.js';
import type { JsonObject } from './json/value.js';

/** A wire format. */
export type DialectName =
  | 'chat'
  | 'responses'
  | 'messages'
  | 'gemini'
  | 'embeddings'
  | 'completions'
  | 'moderations'
  | 'rerank'
  | 'speech'
  | 'transcriptions'
  | 'translations'
  | 'images';

/** Something as its own dialect spelt it. Any other dialect ignores it. */
export interface Native {
  readonly dialect: DialectName;
  readonly value: JsonObject;
}

/** Asks for the prompt up to here to be cached. */
export type CacheMark = JsonObject;

interface Carried {
  /** A rescue that edits a part leaves this out. */
  readonly native?: Native;
  readonly cache?: CacheMark;
}

export interface Text extends Carried {
  readonly kind: 'text';
  readonly text: string;
  /** The model declines to answer, in these words. */
  readonly isRefusal?: boolean;
}

/** An image, a sound or a document: inline, in base64, or at a URL. */
export type Media = Carried & {
  readonly kind: 'media';
  /** Its MIME type. */
  readonly type: string;
  readonly name?: string;
  readonly detail?: string;
} & (
    | { readonly data: string; readonly url?: undefined }
    | { readonly url: string; readonly data?: undefined }
  );

/** What a vendor wants back with its reasoning. It goes to the dialect that made it, and to no other. */
export interface Signature {
  readonly dialect: DialectName;
  readonly value: string;
  /** The vendor's id for the reasoning, where it has one. */
  readonly id?: string;
  /** `value` stands for the reasoning itself, which was withheld. */
  readonly isRedacted?: boolean;
}

/** Its text may be empty: a signature that belongs to a tool call is a part of its own, just before the call. */
export interface Reasoning extends Carried {
  readonly kind: 'reasoning';
  readonly text: string;
  readonly signature?: Signature;
}

export interface ToolCall extends Carried {
  readonly kind: 'tool-call';
  /** Empty if the model gave none. */
  readonly id: string;
  /** As `Prompt.tools` names it. */
  readonly name: string;
  /** Its arguments as the model wrote them: meant to be a JSON object, and not always one. */
  readonly text: string;
  /** In an answer, `text` is free text for a tool that takes such. A prompt has it wrapped in an object. */
  readonly isFreeform?: boolean;
}

export interface ToolResult extends Carried {
  readonly kind: 'tool-result';
  /** That of its call. */
  readonly id: string;
  readonly parts: readonly (Text | Media | Opaque)[];
  readonly isError?: boolean;
}

/** What only its own dialect understands, such as a hosted tool's work. It is among the prompt's `needs` or `leftOut`. */
export interface Opaque extends Carried {
  readonly kind: 'opaque';
  readonly native: Native;
}

export type Part = Text | Media | Reasoning | ToolCall | ToolResult | Opaque;

/** One message or item of the caller's, in the caller's order: nothing is merged, dropped or mended here. */
export interface Turn {
  /** A turn that holds tool results is the `tool`'s, even if a user's words follow them. */
  readonly role: 'system' | 'user' | 'assistant' | 'tool';
  readonly parts: readonly Part[];
  /** Its position in the caller's list. Absent for instructions that stand beside the list, and for our own turns. */
  readonly index?: number;
  /** Who is speaking, where a dialect can say. */
  readonly name?: string;
  /** A turn that has this is written back from it. A rescue that edits a turn leaves it out. */
  readonly native?: Native;
}

/** A tool that the caller runs. One that takes free text, or stands in a namespace, is given as a plain function. */
export interface Tool {
  readonly name: string;
  readonly description?: string;
  /** The schema of its arguments. It always has a `type`. */
  readonly schema: JsonObject;
  /** The same, as it was written. */
  verbatim(): Verbatim;
  readonly strict: boolean;
  readonly cache?: CacheMark;
}

export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

/** The answer must be JSON: any object, or one that fits the schema. */
export interface Format {
  readonly schema?: JsonObject;
  readonly name?: string;
  readonly strict?: boolean;
}

export interface Options {
  readonly toolChoice: 'auto' | 'none' | 'required' | { readonly name: string };
  readonly parallelTools: boolean;
  readonly stop: readonly string[];
  readonly format?: Format;
  readonly maxTokens?: number;
  readonly effort?: Effort;
  /** It comes with an `effort`, for models that take no budget. */
  readonly thinkingBudget?: number;
  readonly verbosity?: string;
  readonly temperature?: number;
  readonly topP?: number;
  readonly topK?: number;
  readonly seed?: number;
  readonly presencePenalty?: number;
  readonly frequencyPenalty?: number;
  /** The end user. */
  readonly user?: string;
  /** Asks the provider to place the cache mark itself. */
  readonly cache?: CacheMark;
  /** False keeps a translation from adding cache marks or a cache key of its own. */
  readonly caching?: false;
}

export interface Prompt {
  readonly turns: readonly Turn[];
  readonly tools: readonly Tool[];
  readonly options: Options;
  /** What the request depends on that only its own dialect has, each in a few words such as `n above 1`. */
  readonly needs: readonly string[];
  /** The names of the fields, hosted tools and hosted work that a translation leaves out. The caller is told them. */
  readonly leftOut: readonly string[];
}

export const textPart = (text: string): Text => ({ kind: 'text', text });

/** The turn holds instructions that have no place in the caller's list of messages. */
export const standsBeside = ({ role, index }: Turn): boolean => role === 'system' && index === undefined;

/** Follows a history that ends on an assistant turn, for a model that refuses one. */
export const GO_ON = 'Continue from exactly where your last message stopped, without repeating any of it.';

export const textTurn = (role: Turn['role'], text: string): Turn => ({ role, parts: [textPart(text)] });

export function partsOf<K extends Part['kind']>(
  parts: readonly Part[],
  kind: K,
): Extract<Part, { kind: K }>[] {
  return parts.filter((part): part is Extract<Part, { kind: K }> => part.kind === kind);
}

/** What these parts say, reasoning and tool calls aside. */
export function textIn(parts: readonly Part[], separator = ''): string {
  return partsOf(parts, 'text')
    .map(({ text }) => text)
    .join(separator);
}

/** The media of a prompt, those in tool results included. */
export function mediaIn({ turns }: Prompt): Media[] {
  const media: Media[] = [];
  const visit = (part: Part) => {
    if (part.kind === 'media') media.push(part);
    else if (part.kind === 'tool-result') part.parts.forEach(visit);
  };
  for (const { parts } of turns) parts.forEach(visit);
  return media;
}

/** The answer must be a tool call. */
export const forcesTool = ({ toolChoice }: Options): boolean =>
  toolChoice !== 'auto' && toolChoice !== 'none';
