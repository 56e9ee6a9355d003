import {
  type Body,
  type EndpointName,
  isObject,
  type JsonObject,
  type RelayEndpoint,
  type ReplyFormat,
} from '../../../src/core/index.js';

export type OtherName = Exclude<EndpointName, 'chat' | 'responses' | 'messages' | 'gemini' | 'embeddings'>;

/** A call that holds no conversation. It is routed by its `model`, and never translated. */
export interface OtherCall extends Partial<Pick<RelayEndpoint, 'billing' | 'takesForm' | 'needsSameModel'>> {
  readonly name: OtherName;
  readonly path: string;
  /** The name that it is routed by when it gives no `model`. */
  readonly defaultModel?: string;
  /** By default JSON. */
  format?(body: Body): ReplyFormat;
  /** Whether a JSON reply holds what was asked for. */
  isAnswer(reply: unknown): boolean;
  /** How many answers a stream must finish. By default one. */
  answers?(body: Body): number;
  /** A JSON reply as events, for a model that ignores `stream`. */
  asEvents?(reply: JsonObject): JsonObject[];
}

const listIn = (reply: unknown, name: string): unknown[] =>
  isObject(reply) && Array.isArray(reply[name]) ? reply[name] : [];
const has = (name: string) => (reply: unknown) => listIn(reply, name).length > 0;
const streamOrJson = (body: Body): ReplyFormat => (body.get('stream') ? 'events' : 'json');
const textOrJson = (body: Body): ReplyFormat =>
  String(body.get('response_format') || 'json').includes('json') ? 'json' : 'text';
const copies = (body: Body) => Math.max(1, Number(body.get('n')) || 1);

/** A list of numbers is one prompt's tokens. */
function prompts(body: Body): number {
  const prompt = body.get('prompt');
  return Array.isArray(prompt) && typeof prompt[0] !== 'number' ? Math.max(1, prompt.length) : 1;
}

const transcript: Omit<OtherCall, 'name' | 'path'> = {
  billing: 'unpriced',
  takesForm: true,
  isAnswer: (reply: unknown) => isObject(reply) && (typeof reply.text === 'string' || has('segments')(reply)),
};

const images = (path: string, event?: string): OtherCall => ({
  name: 'images',
  path,
  billing: 'unpriced',
  takesForm: true,
  defaultModel: 'dall-e-2',
  format: event ? streamOrJson : undefined,
  isAnswer: has('data'),
  answers: copies,
  asEvents: ({ data, ...rest }) =>
    (data as JsonObject[]).map((image) => ({ type: event, ...rest, ...image })),
});

export const OTHER_CALLS: readonly OtherCall[] = [
  {
    name: 'completions',
    path: '/completions',
    format: streamOrJson,
    isAnswer: has('choices'),
    answers: (body) => copies(body) * prompts(body),
    asEvents: (reply) => [reply],
  },
  {
    name: 'moderations',
    path: '/moderations',
    billing: 'free',
    needsSameModel: true,
    defaultModel: 'omni-moderation-latest',
    isAnswer: has('results'),
  },
  {
    name: 'rerank',
    path: '/rerank',
    billing: 'unpriced',
    // No documents give no results. Voyage calls them `data`, and Text Embeddings Inference sends the bare list.
    isAnswer: (reply) => Array.isArray(isObject(reply) ? (reply.results ?? reply.data) : reply),
  },
  {
    name: 'speech',
    path: '/audio/speech',
    billing: 'unpriced',
    format: (body) => (body.get('stream_format') === 'sse' ? 'events' : 'bytes'),
    isAnswer: (reply) => isObject(reply) && typeof (reply.audio ?? reply.audio_data) === 'string',
    asEvents: ({ audio, audio_data: data }) => [
      { type: 'speech.audio.delta', audio: audio ?? data },
      { type: 'speech.audio.done' },
    ],
  },
  {
    ...transcript,
    name: 'transcriptions',
    path: '/audio/transcriptions',
    format: (body) => (body.get('stream') ? 'events' : textOrJson(body)),
    asEvents: (reply) => [
      { type: 'transcript.text.delta', delta: reply.text },
      { ...reply, type: 'transcript.text.done' },
    ],
  },
  { ...transcript, name: 'translations', path: '/audio/translations', format: textOrJson },
  images('/images/generations', 'image_generation.completed'),
  images('/images/edits', 'image_edit.completed'),
  images('/images/variations'),
];
