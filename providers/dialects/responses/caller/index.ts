import {
  BadRequest,
  type ConversationEndpoint,
  effortOf,
  headerOf,
  memberOf,
  objectsIn,
} from '../../../../src/core/index.js';
import { askedIn, keyInHeaders } from '../../common/asked.js';
import { openAiErrorReply } from '../../common/errors.js';
import { hasItem, stringOr } from '../items.js';
import { readPrompt } from './read-prompt.js';
import { mayLookUp, mayNeedMaker, references } from './references.js';
import { instruct, writePrompt } from './write-prompt.js';
import { isCodex, ResponsesWriter } from './writer.js';

const STATEFUL_FIELDS = ['previous_response_id', 'conversation', 'background'];
const CALLERS_TOOLS = new Set<unknown>(['function', 'custom', 'namespace']);

export const responsesEndpoint: ConversationEndpoint = {
  kind: 'conversation',
  name: 'responses',
  billing: 'tokens',

  dialect: {
    limitFields: ['max_output_tokens'],
    readPrompt,
    writePrompt,
    instruct,
    references,
    mayNeedMaker,
    mayLookUp,
    effort: (body) => effortOf(memberOf(body.get('reasoning'), 'effort')),
  },

  key: keyInHeaders,
  waitsForNetwork: isCodex,

  read(head, body) {
    // `input` is optional: a stored prompt or conversation can stand in for it.
    if (!body.hasItems('input') && !/^["[n]/.test(stringOr(body.raw('input'), 'null')))
      throw new BadRequest('"input" must be a string or a list of items.');
    const { headers } = head;
    const session =
      body.get('prompt_cache_key') ?? headerOf(headers, 'session-id') ?? headerOf(headers, 'session_id');
    return askedIn(head, body, session);
  },

  summary(body) {
    const limit = body.get('max_output_tokens');
    return {
      maxTokens: typeof limit === 'number' ? limit : undefined,
      choices: 1,
      get hasTools() {
        return body.hasItems('tools') || hasItem(body, 'additional_tools');
      },
      // A second request would add to a stored conversation, or start a second job.
      get isEditable() {
        return !body.get('background') && !body.get('conversation') && !hasItem(body, 'compaction_trigger');
      },
    };
  },

  hasEffects: (body) =>
    STATEFUL_FIELDS.some((name) => body.get(name)) ||
    objectsIn(body.get('tools')).some(({ type }) => !CALLERS_TOOLS.has(type)),

  writer: (call) => new ResponsesWriter(call),
  error: openAiErrorReply,
};
