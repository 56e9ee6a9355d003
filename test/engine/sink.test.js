import { expect, test } from 'vitest';
import { Answer, EventSplitter, textIn } from '../../src/core/index.js';
import { Memory } from '../../src/core/memory.js';
import { jsonOf } from '../../src/engine/sink.js';
import { StreamTape, streamOn, tapeOf, wholeOn } from '../../src/features/cache/tape.js';
import { sequence, simulate } from '../support/simulation.js';
import { chunk, completion, DONE } from '../support/upstream.js';

const FIRST = 'Le café est très chaud, ';
const REST = 'et le thé ☕ est froid.';
const CHAT_ONLY = { a: { endpoints: ['chat'] } };

const streams = (call, ...pieces) => pieces.map((content) => chunk(call, { content })).join('');
const says =
  (...pieces) =>
  (call) => ({
    chunks: [
      call.body.stream
        ? streams(call, ...pieces) + chunk(call, {}, 'stop') + DONE
        : JSON.stringify(completion(call, { content: pieces.join('') })),
    ],
  });
const breaksOff = (call) => ({ chunks: [streams(call, FIRST)], reset: true });

function meaningOf(frames) {
  const { parts, finish } = Answer.of(frames.flatMap(({ events }) => events));
  return [textIn(parts), finish.reason];
}

test.for([
  ['chat', 'whole', says(FIRST, REST)],
  ['messages', 'whole', says(FIRST, REST)],
  ['responses', 'whole', says(FIRST, REST)],
  ['chat', 'resumed', sequence(breaksOff, says(FIRST + REST))],
  ['responses', 'resumed', sequence(breaksOff, says(FIRST + REST))],
])('each frame of a %s stream that is %s is one event, and has its meaning', async ([dialect, how, a]) => {
  const sim = await simulate({ a }, { dialect, providers: CHAT_ONLY, route: { resume: how === 'resumed' } });
  const { frames } = await sim.request({ stream: true });
  expect(meaningOf(frames)).toEqual([FIRST + REST, 'stop']);
  for (const { raw } of frames) expect(new EventSplitter().push(raw)).toEqual(raw ? [raw] : []);

  const tape = new StreamTape(new Memory(), 2 ** 20, 2 ** 20);
  for (const frame of frames) tape.append(frame);
  const cached = streamOn(tape.bytes);
  expect(meaningOf(cached)).toEqual([FIRST + REST, 'stop']);
  expect(cached.map(({ raw }) => raw)).toEqual(frames.map(({ raw }) => raw));
});

test.for(['chat', 'messages', 'responses'])(
  'a %s JSON answer is one frame, cached or not',
  async (dialect) => {
    const sim = await simulate({ a: says(FIRST, REST) }, { dialect, providers: CHAT_ONLY });
    const { frames, sent } = await sim.request();
    expect(frames).toHaveLength(1);
    for (const frame of [frames[0], wholeOn(tapeOf(frames[0]))]) {
      expect(meaningOf([frame])).toEqual([FIRST + REST, 'stop']);
      expect(jsonOf(frame)).toEqual(JSON.parse(sent));
    }
  },
);
