import type { Wire } from '../../src/core/index.js';
import { chatOf, lackIn, type Options } from '../common/chat.js';
import { quoted } from '../common/checks.js';
import { describe, type Media } from '../common/parts.js';
import { ReplyWriter } from '../common/reply.js';
import { isForced } from '../common/tools.js';
import { stringify } from '../common/verbatim.js';
import { JsonAnswer } from './json-answer.js';
import { takesMedia } from './messages.js';
import { type Model, modelOf } from './models.js';
import { remedy } from './remedy.js';
import { AnthropicReply } from './reply.js';
import { paramsOf, wantsAnyJson } from './request.js';
import { enforceable } from './schema.js';

/** Later versions refuse `temperature` on every model. */
const DEFAULT_VERSION = '2023-06-01';
const TOOL_NAME = /^[\w-]{1,128}$/;

/** Anthropic's Messages API. */
export const anthropic: Wire = {
  lacks(endpoint, body, { model }) {
    return endpoint === 'chat'
      ? lackIn(body, (options, media) => lacking(options, media, modelOf(model)))
      : endpoint;
  },
  request(outbound) {
    const { target, key, sessionData, now } = outbound;
    const { basePath, query, apiVersion = DEFAULT_VERSION } = target.provider;
    const chat = chatOf(outbound.body);
    const body = Buffer.from(stringify(paramsOf(chat, outbound, apiVersion)));
    const writer = new ReplyWriter(target.model, now, body);
    return {
      path: `${basePath}/messages${query}`,
      headers: { 'anthropic-version': apiVersion, ...(key.secret && { 'x-api-key': key.secret }) },
      body,
      translator: new AnthropicReply(writer, sessionData, wantsAnyJson(chat) ? new JsonAnswer() : undefined),
    };
  },
  remedy,
};

function lacking(options: Options, media: Media[], model: Model): string | undefined {
  const refused = media.find((item) => !takesMedia(item, model));
  if (refused) return describe(refused);
  if (isForced(options) && !model.takesForcedTool) return 'a forced tool_choice';
  const schema = options.format?.schema;
  if (schema && !model.takesSchema) return 'a JSON schema';
  if (schema && !enforceable(schema)) return 'a JSON schema with free-form objects';
  if (!model.isClaude) return undefined;
  if (options.stop.some((sequence) => !sequence.trim())) return 'a stop sequence of white space';
  const tool = options.tools.find(({ name }) => !TOOL_NAME.test(name));
  return tool && `a tool named ${quoted(tool.name)}`;
}
