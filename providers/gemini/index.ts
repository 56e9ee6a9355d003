import type { Wire, WireCall, WireRequest } from '../../src/core/index.js';
import { chatOf, lackIn, type Options } from '../common/chat.js';
import { quoted } from '../common/checks.js';
import { pathSegment } from '../common/names.js';
import { describe, type Media } from '../common/parts.js';
import { complaintOf } from '../common/refusals.js';
import { ReplyWriter } from '../common/reply.js';
import { stringify } from '../common/verbatim.js';
import { takesMedia } from './contents.js';
import { type Model, modelOf } from './models.js';
import { GeminiReply } from './reply.js';
import { formatOf, paramsOf } from './request.js';
import { unsigned } from './signatures.js';

const MAX_STOP_SEQUENCES = 5;
const TOOL_NAME = /^[a-zA-Z_][\w.:-]{0,127}$/;

/** Google's Gemini API. */
export const gemini: Wire = {
  lacks(endpoint, body, { model }) {
    if (endpoint === 'chat') return lackIn(body, (options, media) => lacking(options, media, modelOf(model)));
    return endpoint === 'embeddings' ? undefined : endpoint;
  },
  request: (outbound) => (outbound.endpoint === 'embeddings' ? embed(outbound) : generate(outbound)),
  remedy(failure, body) {
    // A missing signature can also come as the finish reason of a 200.
    const complaint = failure.message.includes('MISSING_THOUGHT_SIGNATURE')
      ? 'signature'
      : complaintOf(failure);
    if (complaint.includes('signature')) return unsigned(body);
    if (!complaint.includes('thinking') || !(body.has('reasoning_effort') || body.has('thinking')))
      return undefined;
    return body.with({ reasoning_effort: undefined, thinking: undefined });
  },
};

function generate(outbound: WireCall): WireRequest {
  const { target, key, sessionData, now, stream } = outbound;
  const { basePath, query } = target.provider;
  const chat = chatOf(outbound.body);
  const body = Buffer.from(stringify(paramsOf(chat, outbound)));
  const method = stream
    ? `streamGenerateContent${query ? `${query}&` : '?'}alt=sse`
    : `generateContent${query}`;
  return {
    path: `${basePath}/models/${pathSegment(target.model.replace(/^models\//, ''))}:${method}`,
    headers: credentials(key.secret),
    body,
    translator: new GeminiReply(new ReplyWriter(target.model, now, body), sessionData, chat.parallel),
  };
}

/** Google's OpenAI-compatible API serves these as they are. */
function embed({ body, target: { provider, model }, key }: WireCall): WireRequest {
  return {
    path: `${provider.basePath}/openai/embeddings${provider.query}`,
    headers: key.secret ? { authorization: `Bearer ${key.secret}` } : {},
    body: body.with({ model }).bytes(),
  };
}

function credentials(secret: string): Record<string, string> {
  const isOAuthToken = secret.startsWith('ya29.');
  if (isOAuthToken) return { authorization: `Bearer ${secret}` };
  return secret ? { 'x-goog-api-key': secret } : {};
}

function lacking(options: Options, media: Media[], model: Model): string | undefined {
  const refused = media.find((item) => !takesMedia(item, model));
  if (refused) return describe(refused);
  const hasTools = options.tools.length > 0;
  if (model.isPlain && (hasTools || options.format)) return hasTools ? 'tools' : 'JSON output';
  if (hasTools && formatOf(options) && !model.takesJsonWithTools) return 'JSON output together with tools';
  if (options.stop.length > MAX_STOP_SEQUENCES) return `over ${MAX_STOP_SEQUENCES} stop sequences`;
  const tool = options.tools.find(({ name }) => !TOOL_NAME.test(name));
  return tool && `a tool named ${quoted(tool.name)}`;
}
