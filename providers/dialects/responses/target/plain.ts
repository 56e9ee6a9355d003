// This dialect's part in the plain form.
import {
  type Body,
  objectOr,
  objectsIn,
  type PlainDialect,
  type Target,
} from '../../../../src/core/index.js';
import { textAsString } from '../../common/content-lists.js';
import { isOpenAiModel } from '../../common/openai.js';
import { fixItems } from './relay.js';

/** A message need not say its type, but some servers want it to. */
const withStrings = (body: Body): Body =>
  fixItems(body, (item) =>
    item.role && item.content ? { type: 'message', ...item, content: textAsString(item.content) } : item,
  ) ?? body;

function withoutOptionalFields(given: Body, { profile }: Target): Body {
  const { summary, ...reasoning } = objectOr(given.get('reasoning'));
  const body = given.with({
    include: undefined,
    ...(summary !== undefined && { reasoning }),
    ...(given.get('tool_choice') === 'auto' && { tool_choice: undefined }),
  });
  // Without these two, OpenAI would store the conversation and make every tool strict.
  if (isOpenAiModel(profile)) return body;
  const tools = objectsIn(body.get('tools')).map((tool) => ({ ...tool, strict: tool.strict || undefined }));
  return body.with({ store: undefined, ...(tools.length > 0 && { tools }) });
}

export const plain: PlainDialect = {
  edits: { content_lists: withStrings, optional_fields: withoutOptionalFields },
};
