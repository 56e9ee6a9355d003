// What the tasks share. Each draws its facts at random, so that no echo, guess or stored answer can pass it.
import { randomInt } from 'node:crypto';
import type { Capability, Options, Prompt, Target, Tool, Turn } from '../../../core/index.js';
import { quote } from '../../doctor/quote.js';
import type { Caller, Reply } from '../caller.js';
import type { Ability, Outcome } from '../result.js';

export interface Task {
  readonly ability: Ability;
  /** What the config can rule it out by. */
  readonly capability?: Capability;
  /** What to do about a target that lacks the ability, where no `capability` says. */
  readonly advice?: string;
  /** About how many tokens it takes in all, a few thoughts included. */
  usualTokens(target: Target): readonly [prompt: number, completion: number];
  run(caller: Caller): Promise<Outcome>;
}

/** A model may think before even the shortest answer, and Claude's thoughts need a limit above 1,024. */
const MAX_TOKENS = 2048;

export const PASSED: Outcome = { status: 'ok' };

export function promptWith(turns: readonly Turn[], options?: Partial<Options>, tools: Tool[] = []): Prompt {
  return {
    turns,
    tools,
    options: {
      toolChoice: 'auto',
      parallelTools: true,
      stop: [],
      maxTokens: MAX_TOKENS,
      temperature: 0,
      ...options,
    },
    needs: [],
    leftOut: [],
  };
}

export function wrongAnswer(reply: Reply, problem: string, fault: Outcome['fault'] = 'model'): Outcome {
  const words = quote(reply.text, reply.attempt) || undefined;
  const isAtLimit = reply.content.finish?.reason === 'length';
  return {
    status: 'failed',
    fault,
    problem: isAtLimit ? `${problem} It reached its token limit.` : problem,
    words,
  };
}

export const numberOf = (digits: number): number => randomInt(10 ** (digits - 1), 10 ** digits);

export const numbersIn = (text: string): number[] => (text.match(/\d+/g) ?? []).map(Number);
