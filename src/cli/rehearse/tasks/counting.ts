// Counting makes an answer that is long enough to time and to cut, and in which any gap or repeat shows.
import { randomInt } from 'node:crypto';
import { textTurn } from '../../../core/index.js';
import type { Reply } from '../caller.js';
import type { Outcome } from '../result.js';
import { numbersIn, PASSED, promptWith, type Task, wrongAnswer } from './task.js';

const LENGTH = 20;
const CUT_AFTER = 5;

function newCount() {
  const first = randomInt(11, 80);
  const last = first + LENGTH - 1;
  // A model may also name the two ends in a sentence, so only the numbers between them are compared.
  const saidIn = (text: string) => numbersIn(text).filter((number) => number > first && number < last);
  const wanted = Array.from({ length: LENGTH - 2 }, (_, place) => first + 1 + place);
  return {
    prompt: promptWith([
      textTurn('user', `List all the numbers from ${first} to ${last}, separated by commas.`),
    ]),
    isRight: (text: string) => saidIn(text).join() === wanted.join() && numbersIn(text).includes(last),
    isMidway: (text: string) => saidIn(text).length >= CUT_AFTER && saidIn(text).length < wanted.length,
  };
}

export const stream: Task = {
  ability: 'stream',
  usualTokens: () => [30, 150],
  async run(caller) {
    const count = newCount();
    const reply = await caller.ask(count.prompt);
    const speed = speedOf(reply);
    if (!count.isRight(reply.text))
      return { ...wrongAnswer(reply, 'It could not count twenty numbers.'), speed };
    if (reply.piecesAt.length > 1) return { ...PASSED, speed };
    return {
      status: 'absent',
      fault: 'provider',
      problem: 'The answer came in one piece, so a caller sees nothing until it has ended.',
      advice:
        'Turn off any buffering before the server, or give `timeouts.first_token` time for a whole answer.',
      speed,
    };
  },
};

export const resume: Task = {
  ability: 'resume',
  advice: 'Set `resume: whole` on the route, which makes a cut a plain retry, or use another model.',
  usualTokens: () => [120, 250],
  async run(caller) {
    const count = newCount();
    const reply = await caller.ask(count.prompt, { cutAt: count.isMidway });
    const isRight = count.isRight(reply.text);
    if (reply.wasCut) return isRight ? PASSED : wrongAnswer(reply, 'The count was wrong after the cut.');
    if (!isRight) return wrongAnswer(reply, 'It could not count twenty numbers.');
    return { status: 'not_tried', problem: 'The answer came in too few pieces to be cut.' };
  },
};

function speedOf({ attempt, piecesAt }: Reply): Outcome['speed'] {
  const { startedAt, committedAt = startedAt, usage } = attempt;
  const seconds = ((piecesAt.at(-1) ?? 0) - (piecesAt[0] ?? 0)) / 1000;
  return {
    first_token_ms: Math.round(committedAt - startedAt),
    tokens_per_second:
      usage && seconds > 0 ? Math.round((usage.completion - usage.reasoning) / seconds) : undefined,
  };
}
