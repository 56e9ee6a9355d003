import OpenAI from 'openai';
import { expect } from 'vitest';
import { responsesEndpoint, responsesTarget } from '../../../../providers/dialects/responses/index.js';
import { modelNamed } from '../../../../providers/models.js';
import {
  type AnswerEvent,
  Body,
  type Call,
  dialectOf,
  type Frame,
  keyOf,
  namedEventOf,
  type Prompt,
  type UpstreamRequest,
  type Usage,
} from '../../../../src/core/index.js';

// biome-ignore lint/suspicious/noExplicitAny: tests reach into wire JSON
export type Json = any;

export const dialect = dialectOf(responsesEndpoint);
export const USAGE: Usage = {
  prompt: 9,
  completion: 4,
  cached: 2,
  cacheWrite: 0,
  reasoning: 1,
  estimated: false,
};

export const bodyOf = (fields: object) => Body.of({ model: 'chat', ...fields });
export const jsonOf = (body: Body): Json => JSON.parse(body.bytes().toString());

export const writerFor = (fields: object = {}, headers = {}) =>
  responsesEndpoint.writer({ body: bodyOf(fields), headers, route: { name: 'chat' } } as Call);

export const outboundOf = (fields: object = {}, more: object = {}) =>
  ({
    id: 'attempt',
    stream: false,
    body: bodyOf(fields),
    headers: {},
    target: targetFor('gpt-5'),
    key: keyOf('one'),
    sessionData: new Map(),
    learned: undefined,
    ...more,
  }) as UpstreamRequest;

export const targetFor = (model: string) => ({ model, profile: modelNamed(model) });

export const message = (text: string, id = 'msg_1') => ({
  id,
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [], logprobs: [] }],
});
export const reasoning = (...texts: string[]) => ({
  id: 'rs_1',
  type: 'reasoning',
  summary: texts.map((text) => ({ type: 'summary_text', text })),
  encrypted_content: 'sealed',
});
export const functionCall = (args: string, n = 1) => ({
  id: `fc_${n}`,
  type: 'function_call',
  status: 'completed',
  call_id: `call_${n}`,
  name: 'save',
  arguments: args,
});
export const responseOf = (output: Json[], more: object = {}) => ({
  id: 'resp_1',
  object: 'response',
  created_at: 1,
  model: 'gpt-5',
  status: 'completed',
  output,
  ...more,
});

/** The events that OpenAI sends for these items, with each text in pieces of `size` characters. */
export function streamOf(output: Json[], size = 4): Json[] {
  const spell = (name: string, field: string, text: string, where: object) => [
    ...(text.match(new RegExp(`.{1,${size}}`, 'gsu')) ?? []).map((delta) => ({
      type: `${name}.delta`,
      ...where,
      delta,
    })),
    { type: `${name}.done`, ...where, [field]: text },
  ];
  const inner = (item: Json, here: object): Json[] => {
    if (item.arguments !== undefined)
      return spell('function_call_arguments', 'arguments', item.arguments, here);
    const [partName, textName, index] = item.summary
      ? ['reasoning_summary_part', 'reasoning_summary_text', 'summary_index']
      : ['content_part', 'output_text', 'content_index'];
    return (item.summary ?? item.content ?? []).flatMap((part: Json, at: number) => [
      { type: `${partName}.added`, ...here, [index]: at, part: { ...part, text: '' } },
      ...spell(textName, 'text', part.text, { ...here, [index]: at }),
      { type: `${partName}.done`, ...here, [index]: at, part },
    ]);
  };
  const empties: Json = {
    message: { content: [] },
    reasoning: { summary: [] },
    function_call: { arguments: '' },
  };
  return [
    { type: 'created', response: responseOf([], { status: 'in_progress' }) },
    ...output.flatMap((item, output_index) => [
      { type: 'output_item.added', output_index, item: { ...item, ...empties[item.type] } },
      ...inner(item, { item_id: item.id, output_index }),
      { type: 'output_item.done', output_index, item },
    ]),
    { type: 'completed', response: responseOf(output) },
  ].map((event, at) => ({ ...event, type: `response.${event.type}`, sequence_number: at * 2 }));
}

/** Reads events as the engine does. */
export function framesOf(events: Json[], prompt?: Prompt): Frame[] {
  const reader = responsesTarget.reader(outboundOf(), prompt);
  return events.map((json) => {
    const [data, raw] = [JSON.stringify(json), namedEventOf(json)];
    return { raw, json: JSON.parse(data), events: reader.event(JSON.parse(data), data) };
  });
}

export const read = (events: Json[], prompt?: Prompt): AnswerEvent[] =>
  framesOf(events, prompt).flatMap((frame) => frame.events);

export const eventsIn = (sse: string): Json[] =>
  [...sse.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data as string));

/** What the SDK makes of a stream, having checked that clients that go by its events see the same. */
export async function finalResponse(sse: string): Promise<Json> {
  const fetch = async () => new Response(sse, { headers: { 'content-type': 'text/event-stream' } });
  const client = new OpenAI({ apiKey: 'dummy', baseURL: 'http://127.0.0.1/v1', fetch });
  const final = await client.responses.stream({ model: 'chat', input: 'hi' }).finalResponse();
  const events = eventsIn(sse);
  const numbers = events.map((event) => event.sequence_number);
  expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
  expect(new Set(events.flatMap((event) => event.response?.id ?? [])).size).toBe(1);
  const ofType = (type: string) => events.filter((event) => event.type === `response.${type}`);
  const { output } = events.at(-1).response;
  expect(ofType('output_item.done').map(({ item }) => item)).toEqual(output);
  expect(ofType('output_item.added').map(({ item }) => item.id)).toEqual(output.map(({ id }: Json) => id));
  expect(ofType('content_part.done').length).toBe(ofType('content_part.added').length);
  expect(ofType('output_text.done').length).toBeLessThanOrEqual(ofType('content_part.added').length);
  expect(
    ofType('output_text.delta')
      .map(({ delta }) => delta)
      .join(''),
  ).toBe(textOf(final));
  return final;
}

export const textOf = ({ output }: Json): string =>
  output
    .flatMap((item: Json) => (item.type === 'message' ? item.content : []))
    .map(({ text }: Json) => text)
    .join('');
