import {
  dataOf,
  detected,
  type EventVerdict,
  errorObject,
  eventOf,
  isErrorEvent,
  isObject,
  type JsonObject,
  MALFORMED_EVENT,
  parseJson,
  type RawError,
  type StreamJudge,
  type Usage,
  usageOf,
  type WireEndpoint,
} from '../../src/core/index.js';
import { explainsItself, reportsError } from './reported-error.js';

const NO_OUTPUT = detected('empty_reply', 'The reply holds no response.');
const UNFINISHED = detected('connection', 'The stream ended with no final event.');

const namedEvent = (data: JsonObject): string => `event: ${data.type}\n${eventOf(data)}`;
const idOf = ({ id }: JsonObject) => (typeof id === 'string' ? id : undefined);

export const responses: WireEndpoint = {
  name: 'responses',

  // Even `input` is optional here: a stored prompt or conversation can stand in for it.
  check() {},

  judgeWhole(reply) {
    if (isObject(reply) && (reportsError(reply) || reply.status === 'failed')) return 'error';
    if (!isObject(reply) || !Array.isArray(reply.output)) return explainsItself(reply) ? 'error' : NO_OUTPUT;
    return {
      kind: 'whole',
      outputTokens: reply.usage ? 0 : JSON.stringify(reply.output).length / 4,
      id: idOf(reply),
    };
  },

  streams: {
    judge: () => new ResponsesStreamJudge(),

    retell(reply) {
      const response = reply as JsonObject;
      const last = response.status === 'incomplete' ? 'response.incomplete' : 'response.completed';
      const begun = { ...response, status: 'in_progress', output: [] };
      return (
        namedEvent({ type: 'response.created', sequence_number: 0, response: begun }) +
        namedEvent({ type: last, sequence_number: 1, response })
      );
    },

    // The API documents the flat shape, and SDKs throw only on the nested one.
    errorEvent(refusal) {
      const error = errorObject(refusal);
      return namedEvent({ ...error, type: 'error', error });
    },
  },
};

class ResponsesStreamJudge implements StreamJudge {
  usage: Usage | undefined;
  outputTokens = 0;
  id: string | undefined;
  private finished = false;

  read(event: string): EventVerdict {
    const data = dataOf(event);
    if (isErrorEvent(event)) return 'error';
    if (!data) return 'quiet';
    if (data.startsWith('[DONE]')) return 'done';
    const parsed = parseJson(data);
    if (!isObject(parsed)) return MALFORMED_EVENT;
    const { type, response, delta } = parsed;
    if (isObject(response)) {
      this.id ??= idOf(response);
      this.usage = usageOf(response.usage) ?? this.usage;
    }
    const hasFailed = type === 'response.failed' || (isObject(response) && response.status === 'failed');
    if (hasFailed || reportsError(parsed)) return 'error';
    if (typeof delta === 'string' && delta) {
      this.outputTokens += Math.max(1, delta.length / 4);
      return 'progress';
    }
    this.finished ||= type === 'response.completed' || type === 'response.incomplete';
    return this.finished || type === 'response.output_item.done' ? 'progress' : 'quiet';
  }

  shortfall(): RawError | undefined {
    return this.finished ? undefined : UNFINISHED;
  }
}
