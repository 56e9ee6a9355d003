import { type Body, type ChatTool, type Policy, timesUsed } from '../../../src/core/index.js';
import { OPEN, type Tools } from './lift.js';
import { checkSchemas, review } from './review.js';
import { sendBack } from './send-back.js';
import { withinTimeLimit } from './time-limit.js';

const rescue = 'repair_tool_calls';
const MAX_SEND_BACKS = 2;

/** Mends a tool call where its meaning is certain, and otherwise asks the model to make it again. */
export const repairToolCalls: Policy = {
  atFinish(context, _attempt, answer) {
    const { call, body } = context;
    if (!call.route.repairToolCalls || answer.toolCallsSent) return undefined;
    // The finish reason already tells the caller that this answer is not whole.
    if (answer.finish === 'length' || answer.finish === 'content_filter') return undefined;
    if (answer.toolCalls.length === 0 && !answer.text.includes(OPEN)) return undefined;
    const tools = toolsOf(body);
    const reviewed = tools.size > 0 ? withinTimeLimit(() => review(context, answer, tools)) : undefined;
    if (!reviewed) return undefined;
    const { text, calls } = reviewed;
    withinTimeLimit(() => checkSchemas(calls, tools, call.client.name));

    if (calls.some(({ problem }) => problem)) {
      if (timesUsed(context, rescue) >= MAX_SEND_BACKS) return undefined;
      return {
        kind: 'go-on',
        mode: 'redo',
        body: sendBack(context, text, answer.reasoning, calls),
        rescue,
      };
    }
    if (!calls.some(({ mended }) => mended)) return undefined;
    return { kind: 'amend', text, toolCalls: calls.map((one) => one.call), rescue };
  },
};

function toolsOf(body: Body): Tools {
  const listed = body.get('tools');
  const tools = new Map<string, unknown>();
  for (const tool of Array.isArray(listed) ? (listed as (ChatTool | null)[]) : []) {
    if (typeof tool?.function?.name === 'string') tools.set(tool.function.name, tool.function.parameters);
  }
  return tools;
}
