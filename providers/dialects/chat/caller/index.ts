import { BadRequest, type Endpoint, effortOf, headerOf, memberOf } from '../../../../src/core/index.js';
import { openAiErrorReply } from '../../common/errors.js';
import { choicesOf, LIMIT_FIELDS, limitOf } from '../fields.js';
import { chatParams } from '../params.js';
import { readPrompt } from './read-prompt.js';
import { writePrompt } from './write-prompt.js';
import { ChatWriter } from './writer.js';

export const chatEndpoint: Endpoint = {
  name: 'chat',
  dialect: {
    limitFields: LIMIT_FIELDS,
    params: chatParams,
    readPrompt,
    writePrompt,
    instruct: (base, content) =>
      base.with({ messages: [{ role: 'system', content }, ...base.objects('messages')] }),
    effort: (body) => effortOf(body.get('reasoning_effort') ?? memberOf(body.get('reasoning'), 'effort')),
    writer: (call) => new ChatWriter(call),
  },
  check(body) {
    if (!body.hasItems('messages'))
      throw new BadRequest('"messages" is required, and must be a list of one message or more.');
  },
  summary(body) {
    const choices = choicesOf(body);
    const isEditable = choices === 1 && !body.get('audio');
    return { maxTokens: limitOf(body), choices, hasTools: body.hasItems('tools'), isEditable };
  },
  hasEffects: () => false,
  session: (body, headers) => headerOf(headers, 'x-session-id') ?? body.get('prompt_cache_key'),
  error: openAiErrorReply,
};
