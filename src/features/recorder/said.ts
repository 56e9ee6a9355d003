import { DIALECTS } from '../../../providers/index.js';
import { type EndpointName, type Finish, isObject, parseJson, partsOf, textIn } from '../../core/index.js';
import { readReply } from '../../engine/read-reply.js';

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

export function readAnswer(endpoint: EndpointName, isStream: boolean, reply: string): Said {
  const json = isStream ? {} : parseJson(reply);
  const nothing: Said = { text: '', toolCalls: [], finish: undefined, error: undefined };
  if (!isObject(json)) return { ...nothing, text: reply };
  if (endpoint === 'embeddings' && Array.isArray(json.data)) {
    return {
      ...nothing,
      text: json.data.length === 1 ? '(1 embedding)' : `(${json.data.length} embeddings)`,
    };
  }
  const { answer, error: failed } = readReply(DIALECTS[endpoint], reply, isStream);
  const error = isObject(failed) && isObject(failed.error) ? failed.error : undefined;
  return {
    text: textIn(answer.parts),
    toolCalls: partsOf(answer.parts, 'tool-call').map(({ name, text }) => ({ name, arguments: text })),
    finish: answer.finish && finishAsRecorded(endpoint, answer.finish.reason),
    error: error && { code: stringOf(error.code ?? error.type), message: stringOf(error.message) },
  };
}
