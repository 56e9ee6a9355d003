import {
  type Body,
  type ChatMessage,
  estimateMessage,
  estimateTools,
  headerOf,
  type PolicyContext,
  textOf,
} from '../../../src/core/index.js';

/** A message with the tool results that answer it, which stay or go together. `end` is exclusive. */
export interface Step {
  readonly start: number;
  readonly end: number;
  readonly required: boolean;
}

export interface History {
  readonly messages: readonly ChatMessage[];
  /** Each message's tokens. */
  readonly sizes: readonly number[];
  readonly toolTokens: number;
  readonly steps: readonly Step[];
  readonly pins: ReadonlySet<number>;
  /** Where the user's latest message is, or -1, and what it says. */
  readonly asked: number;
  readonly question: string;
}

export const isResult = ({ role }: ChatMessage): boolean => role === 'tool' || role === 'function';
export const isInstruction = ({ role }: ChatMessage): boolean => role === 'system' || role === 'developer';

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function readHistory({ call, body: legBody }: PolicyContext, body: Body): History {
  const { messages } = body;
  // A target's system prompt may stand before the caller's messages, and a later leg's additions after them.
  const first = Math.max(0, messages.length - legBody.messages.length);
  const last = Math.min(messages.length, first + call.body.messages.length) - 1;
  const asked = messages.findLastIndex(({ role }, index) => role === 'user' && index <= last);
  const named = headerOf(call.headers, 'x-understudy-pin')?.split(',') ?? [];
  const pins = new Set(named.filter((pin) => /^\d+$/.test(pin.trim())).map((pin) => first + Number(pin)));
  const spoken = messages.findLastIndex((message, index) => !isInstruction(message) && index <= last);

  const steps: { start: number; end: number; required: boolean }[] = [];
  messages.forEach((message, index) => {
    const required = isInstruction(message) || pins.has(index) || index === asked || index >= spoken;
    const step = steps.at(-1);
    if (step && isResult(message)) {
      step.end = index + 1;
      step.required ||= required;
    } else {
      steps.push({ start: index, end: index + 1, required });
    }
  });
  const question = textOf(messages[asked]?.content);
  const sizes = messages.map(estimateMessage);
  return { messages, sizes, toolTokens: estimateTools(body), steps, pins, asked, question };
}

export function indexesOf(steps: readonly Step[]): number[] {
  const indexes: number[] = [];
  for (const { start, end } of steps) for (let index = start; index < end; index++) indexes.push(index);
  return indexes;
}
