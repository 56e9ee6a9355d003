import {
  type AnswerSoFar,
  type GiveUp,
  Nesting,
  openJoin,
  type PolicyContext,
  promptOf,
  type Recovery,
  splitThoughts,
  timesUsed,
} from '../../../src/core/index.js';
import { withinTimeLimit } from '../schema/time-limit.js';
import { OPEN } from './lift.js';
import { checkSchemas, review } from './review.js';
import { sendBack } from './send-back.js';

const rescue = 'repair_tool_calls';
const MAX_SEND_BACKS = 2;
const PLAN = { keepsAnswer: true, holdsToolCalls: true, holdsTextFrom: OPEN, judgesToolCalls: true };
const CUT_SHORT = "A tool call's arguments stop short, and the model did not make the call again whole.";

/** Mends a tool call where its meaning is certain, and otherwise asks the model to make it again. */
export const repairToolCalls: Recovery = {
  plan: (context) => (isOn(context) ? PLAN : undefined),

  atFinish(context, _attempt, answer) {
    if (!isOn(context) || !looksWhole(answer)) return undefined;
    if (answer.toolCalls.length === 0 && !answer.text.includes(OPEN)) return undefined;
    const prompt = promptOf(context.call.endpoint, context.body);
    const tools = new Map(prompt.tools.map(({ name, schema }) => [name, schema]));
    const mayLift = prompt.options.toolChoice !== 'none';
    const reviewed =
      tools.size > 0 ? withinTimeLimit(() => review(context, answer, tools, mayLift)) : undefined;
    if (!reviewed) return refuseIfCutShort(answer);
    const { text, calls } = reviewed;
    withinTimeLimit(() => checkSchemas(context, calls, tools));

    if (calls.some(({ problem }) => problem)) {
      if (!answer.isExtensible || timesUsed(context, rescue) >= MAX_SEND_BACKS)
        return refuseIfCutShort(answer);
      // A model that makes its call again often says again what led up to it.
      const said = splitThoughts(answer.text.split(OPEN)[0] as string).content;
      const join = context.sentToClient && said.trim() !== '' ? openJoin(said) : undefined;
      return { kind: 'continue', mode: 'redo', body: sendBack(context, answer, text, calls), join, rescue };
    }
    if (!calls.some(({ mended }) => mended)) return undefined;
    return { kind: 'amend', text, toolCalls: calls.map((one) => one.call), finish: 'tool_calls', rescue };
  },

  // Reached when a send-back finds no target, and the calls would be delivered as they were.
  onNoTarget: ({ answer }) => (answer && looksWhole(answer) ? refuseIfCutShort(answer) : undefined),
};

function isOn({ call }: PolicyContext): boolean {
  const { hasTools, isEditable } = call.endpoint.summary(call.body);
  return hasTools && isEditable;
}

/**
 * Any other finish reason already tells the caller that the answer is not whole, so such an answer is left
 * alone.
 */
const looksWhole = ({ finish }: AnswerSoFar): boolean => finish === 'stop' || finish === 'tool_calls';

function refuseIfCutShort({ toolCalls }: AnswerSoFar): GiveUp | undefined {
  const isCutShort = toolCalls.some(({ text, isFreeform }) => {
    const nesting = new Nesting();
    nesting.read(text);
    return nesting.isOpen && !isFreeform;
  });
  if (!isCutShort) return undefined;
  return {
    kind: 'give-up',
    error: { status: 502, code: 'incomplete_tool_call', message: CUT_SHORT, final: true },
  };
}
