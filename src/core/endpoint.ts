// The kinds of request that the proxy serves, and what the engine asks of each.
import type { Call } from './call.js';
import type { AnswerWriter, CallerDialect, EndpointName, HttpRequest, TargetDialect } from './dialect.js';
import type { ErrorResponse, HeaderMap } from './failure.js';
import type { Body } from './json/body.js';
import type { JsonObject } from './json/value.js';
import type { Prompt } from './prompt.js';

export type Endpoint = RoutedEndpoint | AccountEndpoint;

/** An endpoint whose requests name a model, and so have a route. */
export type RoutedEndpoint = ConversationEndpoint | CountEndpoint | RelayEndpoint;

/** What a request asks for, as far as that can be told without parsing its history. */
export interface RequestSummary {
  /** The caller's limit on the answer's tokens. */
  readonly maxTokens: number | undefined;
  /** How many answers are asked for: 0 where nothing is generated. */
  readonly choices: number;
  readonly hasTools: boolean;
  /** It is for one answer of text and tool calls, which a rescue can edit. */
  readonly isEditable: boolean;
}

/** The summary of a request that asks for no answer to be written. */
export const NOTHING_GENERATED: RequestSummary = {
  maxTokens: undefined,
  choices: 0,
  hasTools: false,
  isEditable: false,
};

interface AnyEndpoint {
  readonly name: EndpointName;
  /** Names a request that is not for its dialect's usual answer, such as `count_tokens`. */
  readonly operation?: string;
  /** `unpriced` is billed by something other than tokens, so its usage does not tell its cost. */
  readonly billing: 'tokens' | 'free' | 'unpriced';
  /** An answer that is not streamed reaches the caller as a JSON list of one. */
  readonly answersInList?: boolean;
  summary(body: Body): RequestSummary;
  /** The request reads or changes something that the provider keeps, or has the provider run a tool. */
  hasEffects(body: Body): boolean;
  writer(call: Call): AnswerWriter;
  /** An error as this endpoint's clients expect it, in the words that they recover from. */
  error(error: ErrorResponse): { status: number; body: string };
}

/** What comes before a request's body. */
export interface RequestHead {
  readonly headers: HeaderMap;
  /** Its path and query. */
  readonly url: string;
  /** The values of the named parts of the endpoint's path. */
  readonly params?: Readonly<Record<string, string>>;
}

/** What a request says of itself. The values are the caller's own, and are checked by whoever uses them. */
export interface Asked {
  readonly model: unknown;
  readonly stream: boolean;
  /** The conversation that it belongs to, by its clients' own headers and fields. */
  readonly session: unknown;
  /** The person that it is made for. */
  readonly user: unknown;
}

interface Routed extends AnyEndpoint {
  /** The API key that the caller sent, or an empty string. */
  key(head: RequestHead): string;
  /** Throws `BadRequest` if the body is no such request. */
  read(head: RequestHead, body: Body): Asked;
  /** Something that the request names and that one account holds, such as "a file". */
  accountItem?(body: Body): string | undefined;
}

/** A conversation, which can be translated for any target and edited by a rescue. */
export interface ConversationEndpoint extends Routed {
  readonly kind: 'conversation';
  readonly dialect: CallerDialect;
  /** Whether this client, with no proxy, waits without limit while it cannot connect. */
  waitsForNetwork?(headers: HeaderMap): boolean;
  /** Gives a relayed JSON reply with whatever the caller must be told besides, or undefined if there is nothing. */
  annotate?(request: Body, reply: Buffer): Buffer | undefined;
  /** Set with an `operation`, which only a target of the same dialect can carry out. */
  readonly relay?: TargetDialect;
}

/** A count of a conversation's tokens. */
export interface CountEndpoint extends Routed {
  readonly kind: 'count';
  readonly dialect: CallerDialect;
  readonly relay: TargetDialect;
  /** The reply, by our own estimate times `ratio`. */
  estimate(body: Body, ratio: number): string;
}

/** `events` and `bytes` reach the caller as they come, and the others once they are whole. */
export type ReplyFormat = 'json' | 'text' | 'events' | 'bytes';

/** A request with no conversation in it, such as embeddings or speech. It is never translated. */
export interface RelayEndpoint extends Routed {
  readonly kind: 'relay';
  readonly dialect?: never;
  readonly relay: TargetDialect;
  /** Its request may be a multipart form. */
  readonly takesForm: boolean;
  /** Different models' answers cannot be compared, so it falls back only to the same model. */
  readonly needsSameModel: boolean;
  replyFormat(body: Body): ReplyFormat;
  /** Set where a request holds many inputs, which can be sent apart. */
  readonly batch?: {
    /** Undefined if it holds only one. */
    halve(body: Body): Body[] | undefined;
    join(answers: readonly JsonObject[]): string;
  };
}

/** A request about what one account holds, such as a file. Its bytes pass unread, so its call has no body. */
export interface AccountEndpoint extends AnyEndpoint {
  readonly kind: 'account';
  readonly dialect?: never;
  readonly relay: TargetDialect;
  readonly request: AccountRequest;
}

export interface AccountRequest extends Pick<HttpRequest, 'upload'> {
  readonly method: string;
  /** Under the API's root, with any query. */
  readonly path: string;
  /** That of the key to use, where it is not the first. */
  readonly fingerprint?: string;
}

/** A name that a client may ask for, and its limits in tokens where they are known. */
export interface ListedModel {
  readonly id: string;
  readonly window: number | undefined;
  readonly outputLimit: number | undefined;
}

/** How one vendor's clients are answered where they call no endpoint: in the model list, and at a wrong path. */
export interface ClientStyle {
  /** The endpoint whose key and errors they use. */
  readonly endpoint: ConversationEndpoint;
  recognises(head: RequestHead): boolean;
  /** The paths of the model list, as Hono patterns in which `id` names one model. */
  readonly modelPaths: readonly string[];
  model(model: ListedModel): object;
  modelList(models: readonly ListedModel[]): object;
}

/** The endpoint of a call whose policies are only ever given this kind. */
export function endpointOf<Kind extends Endpoint['kind']>(
  { endpoint }: Call,
  kind: Kind,
): Extract<Endpoint, { kind: Kind }> {
  if (endpoint.kind !== kind) throw new TypeError(`A policy for the kind "${kind}" was given another.`);
  return endpoint as Extract<Endpoint, { kind: Kind }>;
}

export function dialectOf({ dialect }: Endpoint): CallerDialect {
  if (!dialect) throw new TypeError('This request holds no conversation.');
  return dialect;
}

/** Parses a request's history, once for each body. */
export const promptOf = (endpoint: Endpoint, body: Body): Prompt =>
  body.derive(dialectOf(endpoint).readPrompt);

/** The body that an edit of its prompt makes. */
export function editPrompt(endpoint: Endpoint, body: Body, edit: (prompt: Prompt) => Prompt): Body {
  return dialectOf(endpoint).writePrompt(edit(promptOf(endpoint, body)), body);
}
