import {
  BadRequest,
  type Endpoint,
  effortOf,
  headerOf,
  isObject,
  parseJson,
} from '../../../../src/core/index.js';
import { objectAt } from '../fields.js';
import { messagesParams } from '../params.js';
import { errorReply } from './errors.js';
import { isHosted, readPrompt } from './read-prompt.js';
import { instruct, writePrompt } from './write-prompt.js';
import { MessagesWriter } from './writer.js';

export const messagesEndpoint: Endpoint = {
  name: 'messages',
  dialect: {
    limitFields: ['max_tokens'],
    params: messagesParams,
    readPrompt,
    writePrompt,
    instruct,
    effort(body) {
      const { type, budget_tokens } = objectAt(body, 'thinking');
      return effortOf(budget_tokens ?? type) + effortOf(objectAt(body, 'output_config').effort);
    },
    writer: (call) => new MessagesWriter(call),
  },
  check(body) {
    if (!body.hasItems('messages'))
      throw new BadRequest('"messages" must be a list with at least one message.');
  },
  summary(body) {
    const limit = body.get('max_tokens');
    // A limit of 0 only fills the prompt cache.
    const generates = limit !== 0;
    return {
      maxTokens: typeof limit === 'number' ? limit : undefined,
      choices: generates ? 1 : 0,
      hasTools: body.hasItems('tools'),
      isEditable: generates,
    };
  },
  hasEffects(body) {
    const tools = body.hasItems('tools') ? (body.get('tools') as unknown[]) : [];
    return (
      Boolean(body.get('container')) || body.hasItems('mcp_servers') || tools.filter(isObject).some(isHosted)
    );
  },
  session(body, headers) {
    const header = headerOf(headers, 'x-claude-code-session-id');
    if (header) return header;
    const { user_id: user } = objectAt(body, 'metadata');
    const about = typeof user === 'string' && user.startsWith('{') && parseJson(user);
    return isObject(about) ? about.session_id : undefined;
  },
  error: errorReply,
};
