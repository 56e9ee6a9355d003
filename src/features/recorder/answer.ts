import {
  type ChatChunk,
  type ChatCompletion,
  type ChatDelta,
  dataOf,
  type EndpointName,
  EventSplitter,
  isObject,
  type JsonObject,
  parseJson,
  textOf,
} from '../../core/index.js';

/** What a reply says. A stream's pieces are joined, so a key that was spread over them can be found. */
export interface Said {
  text: string;
  toolCalls: { name: string; arguments: string }[];
  finish: string | undefined;
  error: { code: string; message: string } | undefined;
}

const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);
const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export function readAnswer(endpoint: EndpointName, isStream: boolean, reply: string): Said {
  const texts = isStream ? new EventSplitter().push(reply).map((event) => dataOf(event) ?? '') : [reply];
  const said: Said = { text: '', toolCalls: [], finish: undefined, error: undefined };
  const parts = objectsIn(texts.map(parseJson));
  if (parts.length === 0 && !isStream) return { ...said, text: reply };
  for (const part of parts) {
    if (isObject(part.error))
      said.error = { code: stringOf(part.error.code), message: stringOf(part.error.message) };
    else READERS[endpoint](part, said);
  }
  return said;
}

const READERS: Record<EndpointName, (part: JsonObject, said: Said) => void> = {
  chat(part, said) {
    const choice = objectsIn(part.choices).find(({ index }) => !index) as
      | Partial<ChatChunk['choices'][number] & ChatCompletion['choices'][number]>
      | undefined;
    const message = (choice?.message ?? choice?.delta ?? {}) as ChatDelta;
    said.text += textOf(message.content);
    said.finish = stringOf(choice?.finish_reason) || said.finish;
    for (const { index, function: called } of objectsIn(message.tool_calls)) {
      if (!isObject(called)) continue;
      const begun = called.name ? undefined : said.toolCalls.at(typeof index === 'number' ? index : -1);
      if (begun) begun.arguments += stringOf(called.arguments);
      else said.toolCalls.push({ name: stringOf(called.name), arguments: stringOf(called.arguments) });
    }
  },

  responses(part, said) {
    if (part.type === 'response.output_text.delta') said.text += stringOf(part.delta);
    const response = isObject(part.response) ? part.response : part;
    const output = objectsIn(response.output);
    if (response.status !== 'in_progress') said.finish = stringOf(response.status) || said.finish;
    if (output.length === 0) return;
    const contents = output.flatMap(({ type, content }) => (type === 'message' ? objectsIn(content) : []));
    said.text = contents.map(({ text }) => stringOf(text)).join('');
    said.toolCalls = output
      .filter(({ type }) => type === 'function_call')
      .map((call) => ({ name: stringOf(call.name), arguments: stringOf(call.arguments) }));
  },

  embeddings(part, said) {
    const { length } = objectsIn(part.data);
    said.text = length === 1 ? '(1 embedding)' : `(${length} embeddings)`;
  },
};
