import { DIALECTS } from '../../../providers/index.js';
import {
  type Answer,
  type EndpointName,
  type Finish,
  isObject,
  parseJson,
  partsOf,
  textIn,
} from '../../core/index.js';
import { readReply } from './read-reply.js';

/** What a reply says. A stream's pieces are joined, so a key that was spread over them can be found. */
export interface Said {
  text: string;
  toolCalls: { name: string; arguments: string }[];
  finish: string | undefined;
  error: { code: string; message: string } | undefined;
}

const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** Recordings name the end of a Response by its status. */
function finishAsRecorded(endpoint: EndpointName, finish: Finish): string {
  if (endpoint !== 'responses') return finish;
  return finish === 'stop' || finish === 'tool_calls' ? 'completed' : 'incomplete';
}

const NOTHING: Said = { text: '', toolCalls: [], finish: undefined, error: undefined };

export function saidIn(endpoint: EndpointName, { parts, finish }: Answer): Said {
  return {
    text: textIn(parts),
    toolCalls: partsOf(parts, 'tool-call').map(({ name, text }) => ({ name, arguments: text })),
    finish: finish && finishAsRecorded(endpoint, finish.reason),
    error: undefined,
  };
}

/** A record gives the number of vectors, and not the vectors. */
export function embeddingsIn(json: unknown): Said | undefined {
  if (!isObject(json) || !Array.isArray(json.data)) return undefined;
  return { ...NOTHING, text: json.data.length === 1 ? '(1 embedding)' : `(${json.data.length} embeddings)` };
}

/** What a reply says that `replay` got from a proxy over HTTP. */
export function readAnswer(endpoint: EndpointName, isStream: boolean, reply: string): Said {
  const json = isStream ? {} : parseJson(reply);
  if (!isObject(json)) return { ...NOTHING, text: reply };
  const embeddings = endpoint === 'embeddings' && embeddingsIn(json);
  if (embeddings) return embeddings;
  const { answer, error: failed } = readReply(DIALECTS[endpoint], reply, isStream);
  const error = isObject(failed) && isObject(failed.error) ? failed.error : undefined;
  return {
    ...saidIn(endpoint, answer),
    error: error && {
      code: stringOf(error.code) || stringOf(error.type ?? error.status),
      message: stringOf(error.message),
    },
  };
}
