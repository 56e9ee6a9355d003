// A WebSocket client of the Responses API, and routes for it to call.
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { startChain } from '../../support/proxy.js';

const LAST_EVENTS = ['response.completed', 'response.incomplete', 'response.failed', 'error'];

/** Like `startChain`, with providers that speak only chat, so that every request is translated. */
export function startChat(scripts, settings = {}) {
  const providers = Object.keys(scripts).map((name) => [
    name,
    { endpoints: ['chat'], ...settings.providers?.[name] },
  ]);
  return startChain(scripts, { ...settings, providers: Object.fromEntries(providers) });
}

/** The texts of a chat request's messages. */
export const saidIn = ({ body }) =>
  body.messages.map(({ content }) =>
    Array.isArray(content) ? content.map(({ text }) => text).join('') : content,
  );

export const bearer = (key) => ({ authorization: `Bearer ${key}` });

/** Rejects with the `status` and the `error` of a refused handshake. */
export async function connect({ url }, headers = {}, path = '/v1/responses') {
  const socket = new WebSocket(url.replace('http', 'ws') + path, { headers });
  const inbox = [];
  let wake = () => {};
  let isClosed = false;
  onTestFinished(() => socket.terminate());
  socket.on('error', () => {});
  socket.on('message', (bytes, isBinary) => {
    inbox.push(isBinary ? { type: 'binary' } : JSON.parse(bytes));
    wake();
  });
  const closed = new Promise((resolve) =>
    socket.once('close', (code) => {
      isClosed = true;
      wake();
      resolve(code);
    }),
  );
  const refused = new Promise((_, reject) =>
    socket.once('unexpected-response', async (_request, response) => {
      reject({ status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray())) });
    }),
  );
  await Promise.race([once(socket, 'open'), refused]);

  const send = (message) => socket.send(typeof message === 'string' ? message : JSON.stringify(message));
  const create = (fields) =>
    send({ type: 'response.create', model: 'chat', store: false, input: 'Hello', ...fields });

  /** Reads up to an event of one of these types, or by default to a turn's end. */
  async function read(...types) {
    const events = [];
    while (!(types.length > 0 ? types : LAST_EVENTS).includes(events.at(-1)?.type)) {
      if (inbox.length > 0) events.push(inbox.shift());
      else if (isClosed)
        throw new Error(`It closed after ${JSON.stringify(events.map(({ type }) => type))}.`);
      else
        await new Promise((resolve) => {
          wake = resolve;
        });
    }
    const deltas = events.filter(({ type }) => type === 'response.output_text.delta');
    return { ...events.at(-1), events, text: deltas.map(({ delta }) => delta).join('') };
  }

  function turn(fields) {
    create(fields);
    return read();
  }

  /** A turn that continues an earlier one. */
  const after = ({ response }, fields) => turn({ previous_response_id: response.id, ...fields });
  return { socket, inbox, closed, send, create, read, turn, after };
}
