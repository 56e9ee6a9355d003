import { type JsonObject, objectOr, type Usage } from '../../../../src/core/index.js';
import { toolUses } from '../../common/usage.js';

/** The caller runs these tools, or the provider charges only for their tokens. */
const FREE_CALLS = /^(?:function|custom_tool|computer|local_shell|apply_patch|tool_search|mcp)_call$/;

/** Counts the calls among a response's items that the provider bills by use. */
export function hostedToolsIn(items: readonly JsonObject[]): Usage['tools'] {
  return toolUses(items.filter(isBilled).map(({ type }) => [String(type).slice(0, -'_call'.length), 1]));
}

function isBilled(item: JsonObject): boolean {
  const type = String(item.type);
  if (type === 'shell_call') return objectOr(item.environment).type === 'container_reference';
  // The model may go on to open a page that it found, and only the search is billed.
  if (type === 'web_search_call') return (objectOr(item.action).type ?? 'search') === 'search';
  return type.endsWith('_call') && !FREE_CALLS.test(type);
}
