// A chat server whose model really does a rehearsal's tasks: it reads the image, calls the tool and minds the schema.
import { inflateSync } from 'node:zlib';
import { chunk, completion, DONE, refuses, sendJson, sse } from '../support/upstream.js';

const COLOURS = {
  ff0000: 'red',
  '00aa00': 'green',
  '0000ff': 'blue',
  ffff00: 'yellow',
  '000000': 'black',
  ffffff: 'white',
};

const partsOf = ({ content }) => (Array.isArray(content) ? content : [{ text: content ?? '' }]);
const textOf = (message) =>
  partsOf(message)
    .map(({ text = '' }) => text)
    .join('\n');

function coloursIn(url) {
  const png = Buffer.from(url.split(',')[1], 'base64');
  const at = png.indexOf('IDAT');
  const pixels = inflateSync(png.subarray(at + 4, at + 4 + png.readUInt32BE(at - 4)));
  const width = png.readUInt32BE(16);
  const colourAt = (_, x) => COLOURS[pixels.toString('hex', 1 + 3 * x, 4 + 3 * x)];
  return [...new Set(Array.from({ length: width }, colourAt))];
}

function messageFor({ messages, tools, response_format, reasoning_effort }, lack) {
  const text = messages.map(textOf).join('\n');
  if (lack === 'sense') return { content: text };
  if (tools) {
    const code = text.match(/The code is (\d+)/)?.[1];
    if (code || lack === 'tools' || lack === 'template') return { content: `The code is ${code ?? 123456}.` };
    const call = { name: 'read_code', arguments: `{"locker":${text.match(/has locker (\d+)/)[1]}}` };
    if (lack === 'parser')
      return { content: `<tool_call>{"name":"read_code","arguments":${call.arguments}}</tool_call>` };
    return { content: null, tool_calls: [{ index: 0, id: 'call_1', type: 'function', function: call }] };
  }
  const image = messages.flatMap(partsOf).find(({ image_url }) => image_url);
  if (image)
    return {
      content: lack === 'image' ? 'Red, green, blue, yellow.' : coloursIn(image.image_url.url).join(', '),
    };
  const [, room] = text.match(/in room (\d+)/) ?? [];
  if (room) {
    // The plain form asks for a schema in words.
    const knowsSchema = lack !== 'schema' && JSON.stringify([response_format, text]).includes('booked_room');
    const [name, number] = knowsSchema ? ['guest_first_name', 'booked_room'] : ['name', 'room'];
    return { content: JSON.stringify({ [name]: 'Mira', [number]: Number(room) }) };
  }
  const [, one, other] = text.match(/(\d+) \+ (\d+)/) ?? [];
  if (one) {
    const thinks = reasoning_effort && lack !== 'reasoning';
    return { ...(thinks && { reasoning_content: 'I add them.' }), content: `${Number(one) + Number(other)}` };
  }
  const [, first, last] = text.match(/from (\d+) to (\d+)/) ?? [];
  if (!first) return { content: text.includes('order number?') ? text.match(/number is (\d+)/)[1] : 'OK' };
  const count = Array.from({ length: last - first + 1 }, (_, place) => Number(first) + place).join(', ');
  return { content: count };
}

/** A script for `startUpstream`. The model has every ability but `lack`. */
export function fakeModel(lack) {
  const seen = new Set();
  return (call, response) => {
    const { body } = call;
    const opening = textOf(body.messages[0]);
    const isAgain = seen.has(opening);
    seen.add(opening);
    const message = messageFor(body, lack);
    // Such a model never says the same thing twice, so nothing can be joined to what it said before.
    if (lack === 'resume' && isAgain && opening.includes('numbers from')) message.content = 'Where was I?';
    const prompt_tokens = Math.ceil(
      (lack === 'template' ? body.messages.map(textOf).join() : call.text).length / 4,
    );
    const cached_tokens = isAgain && lack !== 'cache' ? Math.floor(opening.length / 4) : 0;
    const usage = { prompt_tokens, completion_tokens: 40, prompt_tokens_details: { cached_tokens } };
    const finish = message.tool_calls ? 'tool_calls' : 'stop';
    if (!body.stream || lack === 'stream')
      return sendJson(response, 200, completion(call, message, finish, usage));

    const { content, ...rest } = message;
    const deltas = [
      { role: 'assistant', ...rest },
      ...(content?.split(/(?<= )/) ?? []).map((content) => ({ content })),
    ];
    const events = [
      ...deltas.map((delta) => chunk(call, delta)),
      chunk(call, {}, finish),
      sse({ choices: [], usage }),
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join('') + DONE);
  };
}

/** An able model behind a server that refuses any request of which `dislikes` is true. */
export function picky(dislikes, refusal = refuses(400, 'No.')) {
  const able = fakeModel();
  return (call, response) => (dislikes(call) ? refusal : able)(call, response);
}
