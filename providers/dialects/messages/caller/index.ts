import {
  BadRequest,
  type Body,
  type ConversationEndpoint,
  effortOf,
  headerOf,
  isObject,
  parseJson,
} from '../../../../src/core/index.js';
import { askedIn, keyInHeaders } from '../../common/asked.js';
import { objectAt } from '../fields.js';
import { references } from '../references.js';
import { asksForVerdict, givesVerdict, withNoticeIfDue } from '../verdict.js';
import { errorReply } from './errors.js';
import { isHosted, readPrompt } from './read-prompt.js';
import { instruct, writePrompt } from './write-prompt.js';
import { MessagesWriter } from './writer.js';

export const messagesEndpoint: ConversationEndpoint = {
  kind: 'conversation',
  name: 'messages',
  billing: 'tokens',
  dialect: {
    limitFields: ['max_tokens'],
    readPrompt,
    writePrompt,
    instruct,
    references,
    mayNeedMaker: (body) => body.has('thread') || body.has('container'),
    prefers: (body) => (asksForVerdict(body) ? givesVerdict : undefined),
    effort(body) {
      const { type, budget_tokens } = objectAt(body, 'thinking');
      return effortOf(budget_tokens ?? type) + effortOf(objectAt(body, 'output_config').effort);
    },
  },
  key: keyInHeaders,
  read(head, body) {
    if (!body.hasItems('messages'))
      throw new BadRequest('"messages" must be a list with at least one message.');
    return askedIn(head, body, headerOf(head.headers, 'x-claude-code-session-id') || sessionIn(body));
  },
  summary(body) {
    const limit = body.get('max_tokens');
    // A limit of 0 only fills the prompt cache.
    const generates = limit !== 0;
    return {
      maxTokens: typeof limit === 'number' ? limit : undefined,
      choices: generates ? 1 : 0,
      hasTools: body.hasItems('tools'),
      isEditable: generates && !body.get('compaction'),
    };
  },
  hasEffects(body) {
    const tools = body.hasItems('tools') ? (body.get('tools') as unknown[]) : [];
    return (
      Boolean(body.get('container') || body.get('thread')) ||
      body.hasItems('mcp_servers') ||
      tools.filter(isObject).some(isHosted)
    );
  },
  writer: (call) => new MessagesWriter(call),
  annotate: withNoticeIfDue,
  error: errorReply,
};

/** Claude Code packs its session into the user's id, as JSON. */
function sessionIn(body: Body): unknown {
  const { user_id: user } = objectAt(body, 'metadata');
  const about = typeof user === 'string' && user.startsWith('{') && parseJson(user);
  return isObject(about) ? about.session_id : undefined;
}
