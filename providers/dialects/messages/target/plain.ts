// This dialect's part in the plain form.
import {
  type Body,
  type Failure,
  type JsonObject,
  objectsIn,
  type PlainDialect,
} from '../../../../src/core/index.js';
import { textAsString } from '../../common/content-lists.js';
import { complaintOf } from '../../common/refusals.js';
import { messagesIn, objectAt } from '../fields.js';
import { asksForVerdict, givesVerdict } from '../verdict.js';
import { dropToolField } from './edits.js';

function withStrings(body: Body): Body {
  const inBlock = (block: JsonObject) =>
    block.type === 'tool_result' ? { ...block, content: textAsString(block.content) } : block;
  const messages = messagesIn(body).map((message) => {
    const content = textAsString(message.content);
    return { ...message, content: Array.isArray(content) ? objectsIn(content).map(inBlock) : content };
  });
  return body.with({ system: textAsString(body.get('system')), messages });
}

function withoutOptionalFields(body: Body): Body {
  const { type, disable_parallel_tool_use: isSerial } = objectAt(body, 'tool_choice');
  const edited = dropToolField('eager_input_streaming')(body);
  return type === 'auto' && !isSerial ? edited.with({ tool_choice: undefined }) : edited;
}

/** Bedrock takes no response schema for some models, whose names do not say so. */
const refusesFormat = (failure: Failure) => /output_config\.format: extra inputs/.test(complaintOf(failure));

export const plain: PlainDialect = {
  edits: { content_lists: withStrings, optional_fields: withoutOptionalFields },
  refusals: [[refusesFormat, 'response_format']],
  // Claude Code refuses a command that comes with no verdict.
  lastResorts: (body, target) =>
    asksForVerdict(body) && givesVerdict(target) ? ['field:safeguards', 'betas'] : [],
};
