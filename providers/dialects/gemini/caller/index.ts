import {
  type Asked,
  BadRequest,
  type Body,
  type ConversationEndpoint,
  effortOf,
  headerOf,
  isObject,
  keyIn,
  type RequestHead,
} from '../../../../src/core/index.js';
import { endUserOf } from '../../common/end-user.js';
import { asksForText, configIn, listOf, nestedSettings, normalised, thinkingIn } from '../fields.js';
import { errorReply } from './errors.js';
import { readPrompt } from './read-prompt.js';
import { hostedToolsIn } from './read-tools.js';
import { instruct, writePrompt } from './write-prompt.js';
import { GeminiWriter } from './writer.js';

const queryOf = ({ url }: RequestHead) => new URLSearchParams(/\?(.*)/.exec(url)?.[1]);

/** A long list is not parsed. One object may stand for a list of one. */
const hasAny = (body: Body, name: string) => body.hasItems(name) || isObject(body.get(name));

function askedIn({ params, headers }: RequestHead, body: Body, stream: boolean): Asked {
  if (!hasAny(body, 'contents')) throw new BadRequest('"contents" must be a list with at least one content.');
  const config = normalised(body).get('generationConfig') ?? {};
  if (!isObject(config)) throw new BadRequest('"generationConfig" must be an object.');
  const resource = params?.resource ?? '';
  const model = resource.slice(0, resource.lastIndexOf(':'));
  return { model, stream, session: undefined, user: endUserOf(body, headers) };
}

/** `generateContent`. The path names the model. */
export const geminiEndpoint: ConversationEndpoint = {
  kind: 'conversation',
  name: 'gemini',
  billing: 'tokens',
  dialect: {
    limitFields: ['max_tokens'],
    nestedSettings,
    readPrompt,
    writePrompt,
    instruct,
    effort(body) {
      const { thinkingLevel, thinkingBudget } = thinkingIn(body);
      return effortOf(thinkingLevel ?? thinkingBudget);
    },
  },
  key: (head) => headerOf(head.headers, 'x-goog-api-key') ?? queryOf(head).get('key') ?? keyIn(head.headers),
  read: (head, body) => askedIn(head, body, false),
  summary(body) {
    const { maxOutputTokens: limit, candidateCount: count, responseModalities } = configIn(body);
    const choices = typeof count === 'number' && count > 1 ? count : 1;
    return {
      maxTokens: typeof limit === 'number' ? limit : undefined,
      choices,
      hasTools: hasAny(body, 'tools'),
      isEditable: choices === 1 && asksForText(responseModalities),
    };
  },
  hasEffects(given) {
    const body = normalised(given);
    const isStateful = ['cachedContent', 'continuationToken', 'store'].some((name) => body.get(name));
    return isStateful || listOf(body.get('tools')).some((tool) => hostedToolsIn(tool).length > 0);
  },
  writer: (call) => new GeminiWriter(call),
  error: errorReply,
};

/** `streamGenerateContent`. Without `alt=sse` its answer is a JSON list, which here holds one whole reply. */
export const geminiStreamEndpoint: ConversationEndpoint = {
  ...geminiEndpoint,
  answersInList: true,
  read(head, body) {
    const query = queryOf(head);
    return askedIn(head, body, (query.get('alt') ?? query.get('$alt')) === 'sse');
  },
};
