import {
  type AnswerEvent,
  type Body,
  detected,
  isObject,
  type JsonObject,
  type ReplyReader,
} from '../../../src/core/index.js';
import { failed, REPORTED } from '../common/part-events.js';
import { explainsItself, reportsError } from '../common/reported-error.js';
import { readUsage } from '../common/usage.js';
import { inputsOf } from './inputs.js';
import { pack, readVector } from './vectors.js';

const NO_VECTORS: AnswerEvent = {
  kind: 'error',
  error: detected('empty_reply', 'The reply holds no embeddings.'),
};

const TYPE_FIELDS = ['output_dtype', 'embed_dtype', 'embedding_type'];
const FLOATS: unknown[] = ['float', 'float32', 'base64'];

interface Wanted {
  readonly count: number;
  readonly width: unknown;
  readonly encoding: unknown;
  /** False where a server's own field asks for quantised vectors, of which only the number is checked. */
  readonly isFloats: boolean;
}

export function readerFor(request: Body): ReplyReader {
  const wanted = {
    count: inputsOf(request).length,
    width: request.get('dimensions'),
    encoding: request.get('encoding_format') ?? 'float',
    isFloats: ['encoding_format', ...TYPE_FIELDS].every((name) =>
      FLOATS.includes(request.get(name) ?? 'float'),
    ),
  };
  const read = (reply: unknown) => readReply(reply, wanted);
  return { event: read, whole: read };
}

function readReply(reply: unknown, wanted: Wanted): AnswerEvent[] {
  if (isObject(reply) && reportsError(reply)) return [REPORTED];
  if (!isObject(reply) || !Array.isArray(reply.data) || reply.data.length === 0)
    return [explainsItself(reply) ? REPORTED : NO_VECTORS];
  const given: unknown[] = reply.data;
  const usage = readUsage(reply.usage);
  const head: AnswerEvent[] = [
    { kind: 'start', model: typeof reply.model === 'string' ? reply.model : undefined },
  ];
  if (usage) head.push({ kind: 'usage', usage });
  const data = checked(given, wanted);
  if (!Array.isArray(data)) return [...head, data];
  const value = { ...reply, data };
  if (data.some((item, at) => item !== given[at])) head.push({ kind: 'mended', json: JSON.stringify(value) });
  return [
    ...head,
    { kind: 'extra', native: { dialect: 'embeddings', value }, isOutput: true },
    { kind: 'finish', reason: 'stop' },
  ];
}

/**
 * The items in the encoding that the caller asked for, or an error. An item that needs no change stays the same
 * object.
 */
function checked(given: unknown[], { count, width, encoding, isFloats }: Wanted): JsonObject[] | AnswerEvent {
  if (given.length !== count)
    return failed(`The reply holds ${given.length} embeddings for ${count} inputs.`);
  if (!isFloats && given.every(isObject)) return given;
  const items: JsonObject[] = [];
  const widths = new Set<number>();
  for (const [at, item] of given.entries()) {
    const numbers = isObject(item) && readVector(item.embedding);
    if (!numbers) return failed('An embedding is not a list of finite numbers.');
    widths.add(numbers.length);
    let { embedding } = item;
    if (encoding === 'base64' && typeof embedding !== 'string') embedding = pack(numbers);
    if (encoding === 'float' && typeof embedding === 'string') embedding = numbers;
    // Google leaves out an index of 0, and some servers leave out all.
    const index = item.index ?? at;
    items.push(embedding === item.embedding && index === item.index ? item : { ...item, embedding, index });
  }
  const [found] = widths;
  if (widths.size > 1) return failed('The embeddings differ in width.');
  if (typeof width !== 'number' || found === width) return items;
  // Cutting a vector short is sound for some models only, and trying again would give the same.
  const message = `The embeddings have ${found} dimensions, and ${width} were asked for.`;
  return { kind: 'error', error: detected('unsupported_parameter', message) };
}
