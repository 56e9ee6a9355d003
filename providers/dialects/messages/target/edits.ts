// Edits of a Messages request. Each gives the same body back if there is nothing to change.
import { type Body, isObject, isSame, type JsonObject } from '../../../../src/core/index.js';
import { effortOfBudget } from '../../common/efforts.js';
import { flattenUnion } from '../../common/schema.js';
import { effortIn } from '../caller/read-options.js';
import { blocksIn, editHistory, messagesIn, objectAt, withOutputConfig } from '../fields.js';
import { ADAPTIVE, BUDGETS, MIN_BUDGET } from '../settings.js';
import { withoutSystemTurns, withoutThoughts } from './history.js';

function editTools(body: Body, edit: (tool: JsonObject) => JsonObject): Body {
  const given = body.hasItems('tools') ? (body.get('tools') as unknown[]) : [];
  const tools = given.map((tool) => (isObject(tool) ? edit(tool) : tool));
  return isSame(given, tools) ? body : body.with({ tools });
}

export const dropToolField = (field: string) => (body: Body) =>
  editTools(body, (tool) => (tool[field] ? { ...tool, [field]: undefined } : tool));

export const flattenSchemas = (body: Body): Body =>
  editTools(body, (tool) => {
    const schema = isObject(tool.input_schema) && flattenUnion(tool.input_schema);
    return schema && schema !== tool.input_schema ? { ...tool, input_schema: schema } : tool;
  });

/** The deferred tools that system messages brought in are offered from the start instead. */
export function foldSystemTurns(body: Body): Body {
  const added = messagesIn(body)
    .flatMap(({ role, content }) => (role === 'system' ? blocksIn(content) : []))
    .flatMap(({ type, tool }) => (type === 'tool_addition' && isObject(tool) ? [tool.name] : []));
  const names = new Set(added);
  const loaded = editTools(body, (tool) =>
    names.has(tool.name) ? { ...tool, defer_loading: undefined } : tool,
  );
  return editHistory(loaded, withoutSystemTurns);
}

/** Removes earlier thinking blocks. Thinking on a budget is turned off too, since Claude refuses it without them. */
export function forgetThoughts(body: Body): Body {
  const edited = editHistory(body, withoutThoughts);
  return edited !== body && objectAt(body, 'thinking').type === 'enabled' ? dropThinking(edited) : edited;
}

export const stopThinking = (body: Body): Body => dropThinking(editHistory(body, withoutThoughts));

/** A request to clear old thinking is refused unless thinking is on. */
export function dropThinking(body: Body): Body {
  if (!body.has('thinking')) return body;
  const management = objectAt(body, 'context_management');
  const edits = blocksIn(management.edits).filter(({ type }) => !String(type).startsWith('clear_thinking'));
  return body.with({
    thinking: undefined,
    context_management: edits.length > 0 ? { ...management, edits } : undefined,
  });
}

/** For a model that turns out to be newer than its name suggests, and refuses a thinking budget. */
export function thinkAdaptively(body: Body): Body {
  const { type, budget_tokens: budget, ...rest } = objectAt(body, 'thinking');
  if (type !== 'enabled') return body;
  const config = { effort: effortOfBudget(Number(budget)), ...objectAt(body, 'output_config') };
  return withOutputConfig(body.with({ thinking: { ...ADAPTIVE, ...rest } }), config);
}

/** For a model that turns out to be older than its name suggests, and thinks only on a budget. */
export function thinkOnBudget(body: Body): Body {
  if (objectAt(body, 'thinking').type !== 'adaptive') return body;
  const maxTokens = Number(body.get('max_tokens'));
  const wanted = BUDGETS[effortIn(body.get('output_config')) ?? 'high'];
  if (!(maxTokens > MIN_BUDGET)) return dropEffort(dropThinking(body));
  const budget = Math.max(MIN_BUDGET, Math.min(wanted, Math.floor(maxTokens / 2)));
  return dropEffort(body.with({ thinking: { type: 'enabled', budget_tokens: budget } }));
}

export function dropBinding(body: Body): Body {
  const { block_binding, ...thinking } = objectAt(body, 'thinking');
  return block_binding ? body.with({ thinking }) : body;
}

export function dropEffort(body: Body): Body {
  const { effort, ...rest } = objectAt(body, 'output_config');
  return effort ? withOutputConfig(body, rest) : body;
}
