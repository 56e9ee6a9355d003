import {
  type AnswerEvent,
  type Body,
  detected,
  estimatedUsage,
  isObject,
  type JsonObject,
  parseJson,
  type RawReader,
  type ReplyReader,
} from '../../../src/core/index.js';
import { failed, REPORTED } from '../common/part-events.js';
import { explainsItself, reportsError } from '../common/reported-error.js';
import { readUsage } from '../common/usage.js';
import type { OtherCall } from './calls.js';

const FINISH: AnswerEvent = { kind: 'finish', reason: 'stop' };
const END: readonly AnswerEvent[] = [{ kind: 'end' }];
const FREE: AnswerEvent = { kind: 'usage', usage: { ...estimatedUsage(0, 0), estimated: false } };
const NO_ANSWER: AnswerEvent = {
  kind: 'error',
  error: detected('empty_reply', 'The reply holds no answer.'),
};
const LAST_EVENT = /\.(?:done|completed)$/;
const FAILED_FINISH: unknown[] = ['error', 'abort'];
const WEB_PAGE = /^\s*<(?:!doctype|html)/i;
// A reply of these content types may be an error inside a 200, so it is read whole.
const NOT_AUDIO = /json|text\/(?:plain|html)/i;

export function readerFor(call: OtherCall, request: Body): ReplyReader {
  const format = call.format?.(request) ?? 'json';
  let unfinished = call.answers?.(request) ?? 1;

  const output = (value: JsonObject): AnswerEvent => ({
    kind: 'extra',
    native: { dialect: call.name, value },
    isOutput: true,
  });

  function usageIn(reply: unknown): AnswerEvent[] {
    const usage = isObject(reply) && readUsage(reply.usage);
    return usage ? [{ kind: 'usage', usage }] : call.billing === 'free' ? [FREE] : [];
  }

  function whole(reply: unknown): AnswerEvent[] {
    if (isObject(reply) && reportsError(reply)) return [REPORTED];
    if (!call.isAnswer(reply)) return [explainsItself(reply) ? REPORTED : NO_ANSWER];
    if (choicesIn(reply).some(hasFailed)) return [failed('The model stopped with an error.')];
    const events = format === 'events' && isObject(reply) ? call.asEvents?.(reply) : undefined;
    return [...(events ?? [{}]).map(output), ...textIn(reply), ...usageIn(reply), FINISH];
  }

  function event(data: unknown): AnswerEvent[] {
    if (format !== 'events') return [failed('The reply is a stream, which was not asked for.')];
    if (!isObject(data)) return [];
    if (reportsError(data)) return [REPORTED];
    const choices = choicesIn(data);
    if (choices.some(hasFailed)) return [failed('The model stopped with an error.')];
    const finished = LAST_EVENT.test(String(data.type)) ? 1 : choices.filter((c) => c.finish_reason).length;
    unfinished -= finished;
    const hasOutput = finished > 0 || 'type' in data || choices.some(({ text, delta }) => text || delta);
    return [
      ...(hasOutput ? [output(data), ...textIn(data)] : []),
      ...usageIn(data),
      ...(finished > 0 && unfinished <= 0 ? [FINISH] : []),
    ];
  }

  const raw: RawReader = {
    headers: /^content-(?:type|disposition)$/,
    streams: (type) => format === 'bytes' && !NOT_AUDIO.test(type),
    read(text) {
      if (text === undefined) return [output({})];
      const json = parseJson(text);
      if (isObject(json)) return whole(json);
      if (WEB_PAGE.test(text)) return [failed('The reply is a web page.')];
      // Silence has an empty transcript.
      return text === '' && format === 'bytes' ? [NO_ANSWER] : [output({}), FINISH];
    },
  };

  return {
    endMarker: (data) => (data === '[DONE]' ? END : undefined),
    event,
    whole,
    raw: format === 'text' || format === 'bytes' ? raw : undefined,
  };
}

const choicesIn = (reply: unknown): JsonObject[] =>
  isObject(reply) && Array.isArray(reply.choices) ? reply.choices.filter(isObject) : [];

const hasFailed = (choice: JsonObject) => FAILED_FINISH.includes(choice.finish_reason);

/** A completion's text, from which its tokens are estimated if no usage comes. */
const textIn = (reply: unknown): AnswerEvent[] =>
  choicesIn(reply).flatMap(({ text }) => (typeof text === 'string' && text ? { kind: 'delta', text } : []));
