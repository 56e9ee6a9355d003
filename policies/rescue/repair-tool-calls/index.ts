import {
  type AnswerSoFar,
  type GiveUp,
  Nesting,
  OPENING,
  OPENING_TAGS,
  openJoin,
  type PolicyContext,
  parseJson,
  promptOf,
  type Recovery,
  specialTokenIn,
  splitThoughts,
  type ToolCall,
  timesUsed,
} from '../../../src/core/index.js';
import { withinTimeLimit } from '../schema/time-limit.js';
import { lift, type Tools } from './lift.js';
import { checkSchemas, review } from './review.js';
import { sendBack } from './send-back.js';

const rescue = 'repair_tool_calls';
const MAX_SEND_BACKS = 2;
const PLAN = { keepsAnswer: true, holdsToolCalls: true, holdsTextFrom: OPENING_TAGS, judgesToolCalls: true };
const REFUSALS = {
  incomplete_tool_call:
    "A tool call's arguments stop short, and the model did not make the call again whole.",
  malformed_tool_call: 'A tool call cannot be read, and the model did not make it again correctly.',
  leaked_tool_call: 'The model wrote a tool call as text, and did not make it again correctly.',
};

/** Mends a tool call where its meaning is certain, and otherwise asks the model to make it again. */
export const repairToolCalls: Recovery = {
  plan: (context) => (isOn(context) ? PLAN : undefined),

  atFinish(context, _attempt, answer) {
    if (!isOn(context) || !looksWhole(answer)) return undefined;
    if (answer.toolCalls.length === 0 && !mayHoldMarkup(answer)) return undefined;
    const { tools, mayLift } = offerIn(context);
    const reviewed =
      tools.size > 0 ? withinTimeLimit(() => review(context, answer, tools, mayLift)) : undefined;
    if (!reviewed?.calls.length) return refuseIfBroken(context, answer);
    const { text, calls } = reviewed;
    withinTimeLimit(() => checkSchemas(context, calls, tools));

    if (calls.some(({ problem }) => problem)) {
      if (!answer.isExtensible || timesUsed(context, rescue) >= MAX_SEND_BACKS)
        return refuseIfBroken(context, answer);
      // A model that makes its call again often says again what led up to it.
      const said = splitThoughts(answer.text.split(OPENING)[0] as string).content;
      const join = context.sentToClient && said.trim() !== '' ? openJoin(said) : undefined;
      return { kind: 'continue', mode: 'redo', body: sendBack(context, answer, text, calls), join, rescue };
    }
    if (!calls.some(({ mended }) => mended)) return undefined;
    return { kind: 'amend', text, toolCalls: calls.map((one) => one.call), finish: 'tool_calls', rescue };
  },

  // Reached when a send-back finds no target, and the calls would be delivered as they were.
  onNoTarget: (context) =>
    context.answer && looksWhole(context.answer) ? refuseIfBroken(context, context.answer) : undefined,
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

const mayHoldMarkup = ({ parts }: AnswerSoFar): boolean =>
  parts.some((part) => part.kind !== 'opaque' && part.text.search(OPENING) >= 0);

function offerIn({ call, body }: PolicyContext): { tools: Tools; mayLift: boolean } {
  const { tools, options } = promptOf(call.endpoint, body);
  return {
    tools: new Map(tools.map(({ name, schema }) => [name, schema])),
    mayLift: tools.length > 0 && options.toolChoice !== 'none',
  };
}

/** An answer that could not be repaired is relayed as it is, unless no agent could take it for what was meant. */
function refuseIfBroken(context: PolicyContext, answer: AnswerSoFar): GiveUp | undefined {
  const code = flawIn(context, answer);
  return code && { kind: 'give-up', error: { status: 502, code, message: REFUSALS[code], final: true } };
}

function flawIn(context: PolicyContext, answer: AnswerSoFar): keyof typeof REFUSALS | undefined {
  const calls = answer.toolCalls.filter(({ isFreeform }) => !isFreeform);
  if (calls.some(({ text }) => stopsShort(text))) return 'incomplete_tool_call';
  if (!context.call.route.checkAnswers) return undefined;
  const isMalformed = ({ name, text }: ToolCall) =>
    specialTokenIn(name) >= 0 || (text.trim() !== '' && parseJson(text) === undefined);
  if (calls.some(isMalformed)) return 'malformed_tool_call';
  if (answer.toolCalls.length > 0 || !mayHoldMarkup(answer)) return undefined;
  const { tools, mayLift } = offerIn(context);
  return mayLift && withinTimeLimit(() => lift(answer, tools)) ? 'leaked_tool_call' : undefined;
}

function stopsShort(json: string): boolean {
  const nesting = new Nesting();
  nesting.read(json);
  return nesting.isOpen;
}
