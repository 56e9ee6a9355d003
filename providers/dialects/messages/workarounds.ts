import { type Body, isObject, type JsonObject, type Workaround } from '../../../src/core/index.js';
import { complaintOf } from '../common/refusals.js';
import { flattenUnion } from '../common/schema.js';
import { editHistory, isSame } from './history.js';
import { settleEnding, withoutSystemTurns, withoutThoughts } from './mends.js';

function workaround(
  name: string,
  complaint: RegExp,
  edit: (body: Body) => Body,
  { isLasting = false } = {},
): Workaround {
  return {
    name: `messages-${name}`,
    isLasting,
    answers: (failure) => complaint.test(complaintOf(failure)),
    apply(body) {
      const edited = edit(body);
      return edited === body ? undefined : edited;
    },
  };
}

export function objectAt(body: Body, name: string): JsonObject {
  const value = body.get(name);
  return isObject(value) ? value : {};
}

function editTools(body: Body, edit: (tool: JsonObject) => JsonObject): Body {
  const given = body.hasItems('tools') ? (body.get('tools') as unknown[]) : [];
  const tools = given.map((tool) => (isObject(tool) ? edit(tool) : tool));
  return isSame(given, tools) ? body : body.with({ tools });
}

const withoutToolField = (field: string) => (body: Body) =>
  editTools(body, (tool) => (tool[field] ? { ...tool, [field]: undefined } : tool));

function withFlatSchema(tool: JsonObject): JsonObject {
  const schema = isObject(tool.input_schema) && flattenUnion(tool.input_schema);
  return schema && schema !== tool.input_schema ? { ...tool, input_schema: schema } : tool;
}

/** The caller's effort stays. Only a budget cannot go on without the thoughts before it. */
function forgetThoughts(body: Body): Body {
  const edited = editHistory(body, withoutThoughts);
  const hasBudget = objectAt(body, 'thinking').type === 'enabled';
  return edited !== body && hasBudget ? edited.with({ thinking: undefined }) : edited;
}

function stopThinking(body: Body): Body {
  const edited = editHistory(body, withoutThoughts);
  return body.has('thinking') ? edited.with({ thinking: undefined }) : edited;
}

function withoutBinding(body: Body): Body {
  const { block_binding, ...thinking } = objectAt(body, 'thinking');
  return block_binding ? body.with({ thinking }) : body;
}

function withoutEffort(body: Body): Body {
  const { effort, ...rest } = objectAt(body, 'output_config');
  return effort ? body.with({ output_config: Object.keys(rest).length > 0 ? rest : undefined }) : body;
}

const LASTING = { isLasting: true };

export const workarounds: readonly Workaround[] = [
  workaround('no-block-binding', /block_binding[\w.]*: extra/, withoutBinding, LASTING),
  workaround('no-eager-input', /eager_input_streaming/, withoutToolField('eager_input_streaming'), LASTING),
  workaround(
    'no-system-turns',
    /role\W+system|system\W+(?:role|message)/,
    (body) => editHistory(body, withoutSystemTurns),
    LASTING,
  ),
  workaround('no-prefill', /prefill/, (body) =>
    editHistory(body, (messages) => settleEnding(messages, false)),
  ),
  workaround('flat-schemas', /(?:any|one|all)of/, (body) => editTools(body, withFlatSchema), LASTING),
  workaround('no-thoughts', /signature|thinking`? block|different conversation/, forgetThoughts),
  workaround('no-thinking', /thinking/, stopThinking),
  workaround('no-effort', /effort/, withoutEffort),
  // Claude enforces fewer schemas than OpenAI does. It still reads the others.
  workaround(
    'no-strict-tools',
    /strict|grammar|too complex|recursive|^tools\.\d/,
    withoutToolField('strict'),
  ),
];
