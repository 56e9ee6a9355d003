import { ChatCompletionStream } from 'openai/lib/ChatCompletionStream';

export const translate = (translator, events) => events.flatMap((event) => translator.event(event));

/** The completion that the SDK's stream helper makes of these chunks. */
export function assemble(chunks) {
  const lines = new Blob(chunks.map((chunk) => `${JSON.stringify(chunk)}\n`));
  return ChatCompletionStream.fromReadableStream(lines.stream()).finalChatCompletion();
}

/** Reads a vendor's reply whole or as its stream. Either gives a completion, or the first error. */
export function readers(eventsOf) {
  const streamed = (translator, reply) => {
    const chunks = translate(translator, eventsOf(reply));
    return chunks.find((chunk) => chunk.error) ?? assemble(chunks);
  };
  return [
    ['whole', (translator, reply) => translator.whole(reply)],
    ['streamed', streamed],
  ];
}

export const finishes = (chunks) => chunks.flatMap(({ choices = [] }) => choices[0]?.finish_reason ?? []);

/** What a client keeps that knows only the standard fields. */
export function standard({ role, content, tool_calls }) {
  const calls = tool_calls?.map(({ id, type, function: { name, arguments: args } }) => ({
    id,
    type,
    function: { name, arguments: args },
  }));
  return { role, content, tool_calls: calls };
}

export const USAGE = {
  prompt_tokens: 100,
  completion_tokens: 20,
  total_tokens: 120,
  prompt_tokens_details: { cached_tokens: 80 },
  completion_tokens_details: { reasoning_tokens: 5 },
};

export const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
export const PDF = 'JVBERi0xLjQK';
export const image = (url) => ({ type: 'image_url', image_url: { url } });
export const file = (data, filename) => ({ type: 'file', file: { file_data: data, filename } });
export const schemaFormat = (schema) => ({ type: 'json_schema', json_schema: { name: 'answer', schema } });
