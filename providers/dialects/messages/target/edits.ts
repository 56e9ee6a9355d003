// Edits of a Messages request. Each gives the same body back if there is nothing to change.
import { type Body, isObject, isSame, type JsonObject } from '../../../../src/core/index.js';
import { flattenUnion } from '../../common/schema.js';
import { blocksIn, editHistory, messagesIn, objectAt, withOutputConfig } from '../fields.js';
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

export function dropBinding(body: Body): Body {
  const { block_binding, ...thinking } = objectAt(body, 'thinking');
  return block_binding ? body.with({ thinking }) : body;
}

export function dropEffort(body: Body): Body {
  const { effort, ...rest } = objectAt(body, 'output_config');
  return effort ? withOutputConfig(body, rest) : body;
}
