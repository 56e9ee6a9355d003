import { describe, expect, it } from 'vitest';
import { responsesTarget } from '../../../../providers/dialects/responses/index.js';
import { Answer } from '../../../../src/core/index.js';
import {
  bodyOf,
  dialect,
  framesOf,
  functionCall,
  type Json,
  message,
  outboundOf,
  read,
  reasoning,
  responseOf,
  streamOf,
} from './support.js';

const whole = (json: unknown) => responsesTarget.reader(outboundOf()).whole(json, JSON.stringify(json));
const gist = (events: Json) => Answer.of(events).parts.map((part: Json) => [part.kind, part.text]);
const named = (type: string, fields: object) => ({ type: `response.${type}`, ...fields });
const OUTPUT = [
  reasoning('A.', 'B.'),
  message('Say "hé"\\\n\u0001🌍,"delta":"x"'),
  functionCall('{"a":"}"}'),
];
const GIST = [
  ['reasoning', 'A.\n\nB.'],
  ['text', 'Say "hé"\\\n\u0001🌍,"delta":"x"'],
  ['tool-call', '{"a":"}"}'],
];

describe('a reply', () => {
  it.each([1, 2, 5, 100])('reads the same in pieces of %i as whole', (size) => {
    const events = read(streamOf(OUTPUT, size));
    expect(gist(events)).toEqual(GIST);
    expect(gist(whole(responseOf(OUTPUT)))).toEqual(GIST);
    expect(events.slice(-2)).toMatchObject([{ kind: 'finish', reason: 'tool_calls' }, { kind: 'end' }]);
  });

  it('closes a text at its first closing frame', () => {
    const frames = framesOf(streamOf([message('abcdef')], 1));
    const closing = frames.filter(({ events }) => events.some(({ kind }) => kind === 'close'));
    expect(closing).toMatchObject([{ json: { type: 'response.output_text.done' } }]);
  });

  it('reads the same whichever inner events a server leaves out', () => {
    const all = streamOf(OUTPUT);
    for (const left of [/added/, /part\./, /delta/, /done/, /item|part|delta|done/])
      expect(gist(read(all.filter(({ type }) => !left.test(type))))).toEqual(GIST);
  });

  it('reads a stream with no indexes that closes its items at the end', () => {
    const call = { type: 'function_call', call_id: 'fc_9', name: 'save', arguments: '{}' };
    const output = [
      { id: 'rs_1', type: 'reasoning', content: [{ type: 'reasoning_text', text: 'Hm.' }] },
      message('Hi.'),
      call,
    ];
    const events = read([
      named('output_item.added', { item: { id: 'rs_1', type: 'reasoning' } }),
      named('reasoning_text.delta', { item_id: 'rs_1', delta: 'Hm.' }),
      named('output_item.added', { item: { id: 'msg_1', type: 'message' } }),
      named('output_text.delta', { item_id: 'msg_1', delta: 'Hi.' }),
      named('output_item.added', { item: { ...call, arguments: '' } }),
      named('function_call_arguments.delta', { item_id: 'fc_9', delta: '{}' }),
      named('output_text.done', { item_id: 'msg_1', text: 'Hi.' }),
      ...output.map((item) => named('output_item.done', { item })),
      named('completed', { response: responseOf(output) }),
    ]);
    expect(gist(events)).toEqual([
      ['reasoning', 'Hm.'],
      ['text', 'Hi.'],
      ['tool-call', '{}'],
    ]);
  });

  it('says nothing twice when the final response renames its items', () => {
    const events = streamOf([message('Hi.')]).with(
      -1,
      named('completed', { response: responseOf([message('Hi.', 'msg_9')]) }),
    );
    expect(gist(read(events))).toEqual([['text', 'Hi.']]);
  });

  it('keeps interleaved calls apart', () => {
    const [created, ...rest] = streamOf([functionCall('{"a":1}'), functionCall('{"b":2}', 2)], 2);
    const [first, second] = [0, 1].map((index) =>
      rest.filter((event) => event.output_index === index),
    ) as Json;
    const events = read([
      created,
      ...first.flatMap((event: Json, at: number) => [event, second[at]]),
      rest.at(-1),
    ]);
    expect(gist(events)).toEqual([
      ['tool-call', '{"a":1}'],
      ['tool-call', '{"b":2}'],
    ]);
  });

  it.each([
    [{ status: 'failed', error: { message: 'No.' } }, 'error'],
    [{ status: 'cancelled' }, 'error'],
    [{ status: 'in_progress' }, 'error'],
    [{ status: 'incomplete', incomplete_details: { reason: 'upstream_error' } }, 'error'],
    [{ status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } }, 'length'],
    [{ status: 'incomplete', incomplete_details: { reason: 'content_filter' } }, 'content_filter'],
    [{ status: 'queued', background: true }, 'stop'],
  ])('%j ends in %s', (state, wanted) => {
    const last: Json = whole(responseOf([], state)).at(-1);
    expect(last.reason ?? last.kind).toBe(wanted);
  });

  it('counts hosted work and keepalives as signs of life, once it has begun', () => {
    const frames = framesOf([
      { type: 'keepalive' },
      streamOf([])[0],
      { type: 'keepalive' },
      named('image_generation_call.partial_image', {}),
    ]);
    expect(frames.map(({ events }) => events[0]?.kind)).toEqual([undefined, 'start', 'alive', 'alive']);
  });

  it('names what it made as the next request will', () => {
    const made = whole(responseOf(OUTPUT)).flatMap((event) => (event.kind === 'reference' ? event.name : []));
    const wanted = dialect.references?.(bodyOf({ previous_response_id: 'resp_1', input: OUTPUT })) ?? [];
    expect(wanted).toHaveLength(4);
    expect(wanted[0]?.name).toBe('response resp_1');
    expect(made).toEqual(expect.arrayContaining(wanted.map(({ name }) => name)));
  });
});
