import {
  type ChatAnswer,
  type ChatToolCall,
  digest,
  isObject,
  type PolicyContext,
  parseJson,
} from '../../../src/core/index.js';
import { lift, OPEN, type Tools } from './lift.js';
import { mendObject } from './mend.js';
import { excerpt, violations } from './schema.js';

const MAX_ECHO = 2000;
const UNREADABLE = 'The arguments are cut off, or are not one JSON object.';

/** A call at its best, with arguments that always parse, and what is still wrong with it. */
export interface Reviewed {
  readonly call: ChatToolCall;
  readonly mended: boolean;
  problem: string | undefined;
}

/** Nine letters and digits, which every provider takes. */
export function newId({ call, leg, requestRandom }: PolicyContext, place: number): string {
  return digest(`${call.id} ${requestRandom} ${leg} ${place}`).slice(0, 9);
}

/** An answer's calls, mended as far as is safe, and the text that goes with them. */
export function review(context: PolicyContext, answer: ChatAnswer, tools: Tools) {
  const mayLift = answer.text.includes(OPEN) && context.body.get('tool_choice') !== 'none';
  if (answer.toolCalls.length > 0 || !mayLift) {
    return { text: answer.text, calls: answer.toolCalls.map((call) => reviewCall(call, tools)) };
  }
  const { text, calls } = lift(answer.text, tools);
  const reviewed = calls.map(({ name, arguments: args }, place): Reviewed => {
    const call = {
      id: newId(context, place),
      type: 'function',
      function: { name, arguments: args ?? '{}' },
    };
    return args === undefined
      ? { call, mended: true, problem: UNREADABLE }
      : { ...reviewCall(call, tools), mended: true };
  });
  return { text, calls: reviewed };
}

/** Custom tools take free text, and have no `function`. */
const isFunction = (call: ChatToolCall): boolean => isObject(call.function) && call.type !== 'custom';

function reviewCall(original: ChatToolCall, tools: Tools): Reviewed {
  if (!isFunction(original)) return { call: original, mended: false, problem: undefined };
  const { name, arguments: given } = original.function;
  const written = typeof given === 'string' ? given : JSON.stringify(given ?? {});
  const json = written.trim() === '' ? '{}' : mendObject(written);
  const call = { ...original, function: { ...original.function, arguments: json ?? '{}' } };
  let problem: string | undefined;
  if (!tools.has(name)) {
    const names = excerpt([...tools.keys()].join(', '), MAX_ECHO);
    problem = `There is no tool named ${excerpt(JSON.stringify(name ?? ''), 200)}. The tools are: ${names}.`;
  } else if (json === undefined) {
    problem = `${UNREADABLE} They were: ${excerpt(written, MAX_ECHO)}`;
  }
  return { call, mended: json !== given, problem };
}

/** SessionStore a problem on each call whose arguments fail its tool's schema. */
export function checkSchemas(calls: readonly Reviewed[], tools: Tools, client: string): void {
  for (const reviewed of calls) {
    if (reviewed.problem || !isFunction(reviewed.call)) continue;
    const { name, arguments: json } = reviewed.call.function;
    const found = violations(client, tools.get(name), parseJson(json));
    if (found) reviewed.problem = `The arguments do not match the tool's schema: ${found}.`;
  }
}
