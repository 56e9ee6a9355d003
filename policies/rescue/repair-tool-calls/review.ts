import {
  type AnswerSoFar,
  digest,
  type PolicyContext,
  parseJson,
  specialTokenIn,
  type ToolCall,
} from '../../../src/core/index.js';
import { excerpt, violations } from '../schema/violations.js';
import { lift, type Tools } from './lift.js';
import { mendObject } from './mend.js';

const MAX_ECHO = 2000;
const UNREADABLE = 'The arguments are cut off, or are not one JSON object.';

/** A tool call after any repair, so that its arguments always parse, and what is still wrong with it. */
export interface Reviewed {
  readonly call: ToolCall;
  readonly mended: boolean;
  problem: string | undefined;
}

/** Makes a tool call id of nine letters and digits, a form that every provider takes. */
export function newId({ call, leg, requestRandom }: PolicyContext, place: number): string {
  return digest(`${call.id} ${requestRandom} ${leg} ${place}`).slice(0, 9);
}

/** An answer's calls, mended as far as is safe, and the text that goes with them. */
export function review(context: PolicyContext, answer: AnswerSoFar, tools: Tools, mayLift: boolean) {
  const lifted = mayLift && answer.toolCalls.length === 0 ? lift(answer, tools) : undefined;
  if (!lifted) return { text: answer.text, calls: answer.toolCalls.map((call) => reviewCall(call, tools)) };
  const { text, calls } = lifted;
  const reviewed = calls.map(({ name, arguments: args }, place): Reviewed => {
    const call: ToolCall = { kind: 'tool-call', id: newId(context, place), name, text: args ?? '{}' };
    return args === undefined
      ? { call, mended: true, problem: UNREADABLE }
      : { ...reviewCall(call, tools), mended: true };
  });
  return { text, calls: reviewed };
}

function reviewCall(original: ToolCall, tools: Tools): Reviewed {
  const { text, isFreeform } = original;
  const tokenAt = specialTokenIn(original.name);
  const name = tokenAt > 0 ? original.name.slice(0, tokenAt).trim() : original.name;
  if (isFreeform && name === original.name) return { call: original, mended: false, problem: undefined };
  const json = isFreeform ? text : text.trim() === '' ? '{}' : mendObject(text);
  const mended = json !== text || name !== original.name;
  let problem: string | undefined;
  if (!tools.has(name)) {
    const names = excerpt([...tools.keys()].join(', '), MAX_ECHO);
    problem = `There is no tool named ${excerpt(JSON.stringify(name), 200)}. The tools are: ${names}.`;
  } else if (json === undefined) {
    problem = `${UNREADABLE} They were: ${excerpt(text, MAX_ECHO)}`;
  }
  return {
    call: mended ? { ...original, native: undefined, name, text: json ?? '{}' } : original,
    mended,
    problem,
  };
}

/** Notes a problem on each call whose arguments fail its tool's schema. */
export function checkSchemas(context: PolicyContext, calls: readonly Reviewed[], tools: Tools): void {
  for (const reviewed of calls) {
    const { name, text, isFreeform } = reviewed.call;
    if (reviewed.problem || isFreeform) continue;
    const found = violations(context, tools.get(name), parseJson(text), 'arguments');
    if (found) reviewed.problem = `The arguments do not match the tool's schema: ${found}.`;
  }
}
