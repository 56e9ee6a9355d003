// The tasks that are one question each.
import { randomInt } from 'node:crypto';
import {
  isObject,
  parseJson,
  partsOf,
  splitThoughts,
  textIn,
  textPart,
  textTurn,
} from '../../../core/index.js';
import { COLOURS, type Colour, stripes } from '../picture.js';
import { numberOf, numbersIn, PASSED, promptWith, type Task, wrongAnswer } from './task.js';

export const reasoning: Task = {
  ability: 'reasoning',
  usualTokens: () => [20, 400],
  async run(caller) {
    const [one, other] = [randomInt(100, 500), randomInt(100, 500)];
    const question = textTurn('user', `Calculate ${one} + ${other}.`);
    // Some models skip their thoughts on an easy question at any lower effort, and some refuse a temperature with them.
    const reply = await caller.ask(promptWith([question], { effort: 'high', temperature: undefined }));
    if (!numbersIn(reply.text).includes(one + other))
      return wrongAnswer(reply, 'It could not do a small sum.');
    const { parts } = reply.content;
    const hasThoughts =
      partsOf(parts, 'reasoning').length > 0 || splitThoughts(textIn(parts)).thoughts !== '';
    if (hasThoughts || reply.attempt.usage?.reasoning) return PASSED;
    return {
      status: 'absent',
      fault: 'model',
      problem: 'It answers a request for reasoning, but does not reason.',
      advice: 'Expect weaker work on hard tasks, or use a model that reasons.',
    };
  },
};

const STRIPES = 4;
const COLOUR_NAMES = new RegExp(`\\b(?:${Object.keys(COLOURS).join('|')})\\b`, 'g');

function randomColours(): Colour[] {
  const left = Object.keys(COLOURS) as Colour[];
  // A model that sees nothing guesses red first, so the first stripe never is.
  return Array.from({ length: STRIPES }, (_, place) =>
    left.splice(randomInt(place ? 0 : 1, left.length), 1),
  ).flat();
}

export const image: Task = {
  ability: 'image',
  capability: 'vision',
  usualTokens: () => [400, 100],
  async run(caller) {
    const colours = randomColours();
    const picture = { kind: 'media', type: 'image/png', data: stripes(colours).toString('base64') } as const;
    const question = textPart(
      'Name the colours of the four stripes, from left to right. Give only the names.',
    );
    const reply = await caller.ask(promptWith([{ role: 'user', parts: [picture, question] }]));
    const named = new Set(reply.text.toLowerCase().match(COLOUR_NAMES));
    if ([...named].join() === colours.join()) return PASSED;
    return wrongAnswer(
      reply,
      'It could not name the colours in an image. Its server may have dropped the image.',
    );
  },
};

/** The question does not name these properties, so only a target that was given the schema can know them. */
const SCHEMA = {
  type: 'object',
  properties: { guest_first_name: { type: 'string' }, booked_room: { type: 'integer' } },
  required: ['guest_first_name', 'booked_room'],
  additionalProperties: false,
};

export const schema: Task = {
  ability: 'schema',
  capability: 'json_schema',
  usualTokens: () => [200, 100],
  async run(caller) {
    const room = numberOf(3);
    const question = textTurn('user', `Mira is staying in room ${room}. Give her name and her room as JSON.`);
    const format = { name: 'booking', schema: SCHEMA, strict: true };
    const reply = await caller.ask(promptWith([question], { format }), { isWhole: true });
    const json = parseJson(reply.text);
    const { guest_first_name: name, booked_room: booked, ...others } = isObject(json) ? json : {};
    if (typeof name !== 'string' || !Number.isInteger(booked) || Object.keys(others).length > 0) {
      // A server that enforces a schema lets a model get only the values wrong, unless the answer is cut short.
      const fault = reply.content.finish?.reason === 'length' ? 'model' : 'provider';
      return wrongAnswer(reply, 'The answer does not fit the schema.', fault);
    }
    return /mira/i.test(name) && booked === room
      ? PASSED
      : wrongAnswer(reply, 'Its JSON has the wrong values.');
  },
};
