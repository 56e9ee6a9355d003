import { describe, expect, it } from 'vitest';
import { embeddingsEndpoint, embeddingsTarget } from '../../../../providers/dialects/embeddings/index.js';
import { Body } from '../../../../src/core/index.js';

const VECTOR = [0.5, -0.25, 2];
const packed = (numbers) => Buffer.from(new Float32Array(numbers).buffer).toString('base64');
const listOf = (...embeddings) => ({
  object: 'list',
  data: embeddings.map((embedding, index) => ({ embedding, index })),
  usage: { prompt_tokens: 2, total_tokens: 2 },
});

function read(reply, request = {}) {
  const body = Body.of({ model: 'e', input: ['one', 'two'], ...request });
  const events = embeddingsTarget.reader({ body }).whole(reply, JSON.stringify(reply));
  return Object.fromEntries(events.map((event) => [event.kind, event]));
}

it('changes a request in its model alone', () => {
  const body = Body.parse(Buffer.from('{"model":"a", "input":"b"}'));
  const sent = embeddingsTarget.relay({ body, target: { model: 'e' } });
  expect(sent.body.bytes().toString()).toBe('{"model":"e", "input":"b"}');
});

it('refuses a request with no input', () => {
  expect(() => embeddingsEndpoint.read({ headers: {} }, Body.of({ model: 'e' }))).toThrow(
    '"input" is required',
  );
});

describe('a reply', () => {
  it.each([
    [listOf(VECTOR, VECTOR), { dimensions: 3 }],
    [listOf(packed(VECTOR), packed(VECTOR)), { encoding_format: 'base64', dimensions: 3 }],
    [listOf(VECTOR), { input: [1, 2, 3] }],
    [listOf('AQID', 'AQID'), { encoding_format: 'base64', output_dtype: 'int8' }],
  ])('passes as it is when it is what was asked for: %j', (reply, request) => {
    const events = read(reply, request);
    expect(Object.keys(events)).toEqual(['start', 'usage', 'extra', 'finish']);
    expect(events).toMatchObject({ usage: { usage: { prompt: 2 } }, extra: { isOutput: true } });
  });

  it.each([
    [VECTOR, 'base64', packed(VECTOR)],
    [packed(VECTOR), 'float', VECTOR],
    [packed(VECTOR), undefined, VECTOR],
  ])('of %j is converted when %s was asked for', (given, encoding_format, wanted) => {
    const { mended } = read(listOf(given, given), { encoding_format });
    expect(JSON.parse(mended.json)).toEqual(listOf(wanted, wanted));
  });

  it('has a missing index filled in', () => {
    const { mended } = read({ data: [{ embedding: VECTOR }, { embedding: VECTOR, index: 1 }] });
    expect(JSON.parse(mended.json).data.map(({ index }) => index)).toEqual([0, 1]);
  });

  it.each([
    ['no vectors', listOf(), {}, 'empty_reply'],
    ['too few', listOf(VECTOR), {}, 'server_error'],
    ['too many', listOf(VECTOR, VECTOR, VECTOR), {}, 'server_error'],
    ['nulls', listOf(VECTOR, [null, null, null]), {}, 'server_error'],
    ['an empty vector', listOf([], []), {}, 'server_error'],
    ['a packed NaN', listOf(packed(VECTOR), packed([1, Number.NaN, 1])), {}, 'server_error'],
    ['text that is no base64', listOf('not a vector at all!!', 'not a vector at all!!'), {}, 'server_error'],
    ['mixed widths', listOf(VECTOR, [1]), {}, 'server_error'],
    ['another width', listOf(VECTOR, VECTOR), { dimensions: 2 }, 'unsupported_parameter'],
  ])('with %s fails', (_, reply, request, reason) => {
    const events = read(reply, request);
    expect(events.error.error.reason).toBe(reason);
    expect(events).not.toHaveProperty('finish');
  });

  it.each([{ error: { message: 'Busy' } }, { detail: 'Busy' }])(
    'that says %j is left to the classifier',
    (reply) => {
      expect(read(reply)).toEqual({ error: { kind: 'error' } });
    },
  );
});

describe('a batch', () => {
  const { halve, join } = embeddingsEndpoint.batch;

  it('is halved, unless it is one input', () => {
    const halves = halve(Body.of({ input: ['a', 'b', 'c'] }));
    expect(halves.map((half) => half.get('input'))).toEqual([['a', 'b'], ['c']]);
    for (const input of ['a', ['a'], [1, 2, 3]]) expect(halve(Body.of({ input }))).toBeUndefined();
  });

  it('is joined in order, with its usage added up', () => {
    const shuffled = { ...listOf(), data: listOf([1], [2]).data.toReversed() };
    expect(JSON.parse(join([shuffled, listOf([3])]))).toEqual({
      ...listOf([1], [2], [3]),
      usage: { prompt_tokens: 4, total_tokens: 4 },
    });
  });
});
