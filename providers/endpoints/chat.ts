import {
  BadRequest,
  type ChatCompletion,
  DONE_EVENT,
  detected,
  errorObject,
  eventOf,
  isObject,
  parseJson,
  textOf,
  type WireEndpoint,
} from '../../src/core/index.js';
import { failingFinish } from './chat-finish.js';
import { ChatStreamJudge } from './chat-stream.js';
import { explainsItself, reportsError } from './reported-error.js';

const NO_CHOICES = detected('empty_reply', 'The reply holds no answer.');

export const chat: WireEndpoint = {
  name: 'chat',

  check(body) {
    if (!body.hasItems('messages'))
      throw new BadRequest('"messages" is required, and must be a list of one message or more.');
  },

  judgeWhole(reply) {
    if (isObject(reply) && reportsError(reply)) return 'error';
    const choices = isObject(reply) ? reply.choices : undefined;
    if (!Array.isArray(choices) || choices.length === 0) return explainsItself(reply) ? 'error' : NO_CHOICES;
    let characters = 0;
    for (const choice of choices) {
      if (choice?.error) return 'error';
      const fault = failingFinish(choice?.finish_reason);
      if (fault) return fault;
      // A filtered answer may have no message at all, and is still an answer.
      if (!isObject(choice?.message) && choice?.finish_reason !== 'content_filter') return NO_CHOICES;
      characters += textOf(choice.message?.content).length;
    }
    return { kind: 'whole', outputTokens: characters / 4 };
  },

  streams: {
    judge: (body, target) => new ChatStreamJudge(body.choices, target.requiresFinishReason),

    retell(reply, withUsage) {
      const { choices, usage, ...rest } = reply as ChatCompletion;
      const head = { ...rest, object: 'chat.completion.chunk' };
      const chunks = choices.flatMap(({ message, finish_reason, ...choice }, index) => {
        const calls = message?.tool_calls?.map((call, index) => ({ ...call, index }));
        const delta = { ...message, role: 'assistant', tool_calls: calls };
        return [
          { ...head, choices: [{ ...choice, index, delta, finish_reason: null }] },
          { ...head, choices: [{ index, delta: {}, finish_reason: finish_reason ?? 'stop' }] },
        ];
      });
      const last = withUsage && usage ? [{ ...head, choices: [], usage }] : [];
      return [...chunks, ...last].map(eventOf).join('') + DONE_EVENT;
    },

    errorEvent: (refusal) => eventOf(parseJson(refusal.body ?? '') ?? { error: errorObject(refusal) }),
  },
};
