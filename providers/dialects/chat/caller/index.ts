import { BadRequest, type ConversationEndpoint, effortOf, memberOf } from '../../../../src/core/index.js';
import { askedIn, keyInHeaders } from '../../common/asked.js';
import { openAiErrorReply } from '../../common/errors.js';
import { choicesOf, LIMIT_FIELDS, limitOf } from '../fields.js';
import { readPrompt } from './read-prompt.js';
import { writePrompt } from './write-prompt.js';
import { ChatWriter } from './writer.js';

export const chatEndpoint: ConversationEndpoint = {
  kind: 'conversation',
  name: 'chat',
  billing: 'tokens',
  dialect: {
    limitFields: LIMIT_FIELDS,
    readPrompt,
    writePrompt,
    instruct: (base, content) =>
      base.with({ messages: [{ role: 'system', content }, ...base.objects('messages')] }),
    effort: (body) => effortOf(body.get('reasoning_effort') ?? memberOf(body.get('reasoning'), 'effort')),
  },
  key: keyInHeaders,
  read(head, body) {
    if (!body.hasItems('messages'))
      throw new BadRequest('"messages" is required, and must be a list of one message or more.');
    return askedIn(head, body, body.get('prompt_cache_key'));
  },
  summary(body) {
    const choices = choicesOf(body);
    const isEditable = choices === 1 && !body.get('audio');
    return { maxTokens: limitOf(body), choices, hasTools: body.hasItems('tools'), isEditable };
  },
  hasEffects: () => false,
  writer: (call) => new ChatWriter(call),
  error: openAiErrorReply,
};
