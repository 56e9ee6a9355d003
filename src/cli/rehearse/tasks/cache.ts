import { isSelfHosted } from '../../../config/catalogue.js';
import { estimateText, type Target, type Turn, textPart, textTurn } from '../../../core/index.js';
import { type Caller, Unanswered } from '../caller.js';
import type { Outcome } from '../result.js';
import { numberOf, numbersIn, PASSED, promptWith, type Task, wrongAnswer } from './task.js';

/** A provider may take a moment to fill its cache, so a miss gets a second chance. */
const MAX_LATER_TURNS = 2;
/** The estimate of a text's tokens is rough, and the answer needs room too. */
const SHARE_OF_WINDOW = 1 / 3;
const THINGS = ['lamps', 'ropes', 'maps', 'boots', 'kettles', 'candles', 'blankets', 'hammers', 'spoons'];

/** Hosted models cache no prompt under 1,024 tokens, and some of Claude's and Gemini's none under 4,096. */
function tokensToCache({ provider, profile }: Target): number {
  const isDemanding = profile.family === 'claude' || profile.family === 'gemini';
  const wanted = isSelfHosted(provider) ? 150 : isDemanding ? 5000 : 1500;
  return Math.min(wanted, (profile.window ?? Infinity) * SHARE_OF_WINDOW);
}

export const cache: Task = {
  ability: 'cache',
  usualTokens: (target) => [2 * tokensToCache(target), 150],
  async run(caller) {
    const tokens = tokensToCache(caller.target);
    try {
      return await converse(caller, tokens);
    } catch (error) {
      const window = error instanceof Unanswered ? error.report.attempts.at(-1)?.failure?.window : undefined;
      if (!window || window * SHARE_OF_WINDOW >= tokens) throw error;
      return converse(caller, window * SHARE_OF_WINDOW);
    }
  },
};

async function converse(caller: Caller, tokens: number): Promise<Outcome> {
  const orderNumber = numberOf(6);
  // A translation asks for caching only once a conversation has a history.
  const turns: Turn[] = [
    {
      role: 'system',
      parts: [{ ...textPart(instructions(orderNumber, tokens)), cache: { type: 'ephemeral' } }],
    },
    textTurn('user', 'Hello.'),
    textTurn('assistant', 'Hello.'),
    textTurn('user', 'Say OK.'),
  ];
  let reply = await caller.ask(promptWith([...turns]));
  const firstPrompt = reply.attempt.usage?.prompt ?? tokens;
  for (let count = 0; count < MAX_LATER_TURNS; count++) {
    turns.push(textTurn('assistant', reply.text || 'OK.'), textTurn('user', 'What is the order number?'));
    reply = await caller.ask(promptWith([...turns]));
    // An echo of the instructions would have the shelves' numbers too.
    if ([...new Set(numbersIn(reply.text))].join() !== String(orderNumber))
      return wrongAnswer(reply, 'It could not give a number from the start of its instructions.');
    if ((reply.attempt.usage?.cached ?? 0) > firstPrompt / 2) return PASSED;
  }
  return {
    status: 'absent',
    fault: 'provider',
    problem: 'It reported no cache hit on the later turns of a conversation.',
    advice: "Expect each turn to cost its whole history, unless you can turn on the server's prompt caching.",
  };
}

/** The text begins with what is new in it, so that no earlier run's cache can be hit. */
function instructions(orderNumber: number, tokens: number): string {
  let text = `The order number is ${orderNumber}. You are a clerk, and you answer briefly. This is the stock.`;
  for (let shelf = 1; estimateText(text) < tokens; shelf++)
    text += `\nShelf ${shelf} holds the ${THINGS[shelf % THINGS.length]} that came in last week.`;
  return text;
}
