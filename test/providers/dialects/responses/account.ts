import type { ServerResponse } from 'node:http';
import { namedEventOf } from '../../../../src/core/index.js';
import { refuses, sendJson } from '../../../support/upstream.js';
import { type Json, message, reasoning, responseOf, streamOf } from './support.js';

/** A Responses API that refuses whatever another key made. `cutAt` breaks its streams off at that type of event. */
export function account(name: string, cutAt?: string) {
  return ({ key, number, body }: Json, response: ServerResponse) => {
    const own = `${name}-${key}`;
    const items: Json[] = Array.isArray(body.input) ? body.input : [];
    const named = [body.previous_response_id, ...items.flatMap((item) => [item.id, item.encrypted_content])];
    const foreign = named.find((id) => id && !id.includes(own));
    if (foreign)
      return refuses(400, `${foreign} belongs to another account.`, { type: 'invalid_request_error' })(
        { body },
        response,
      );
    const tag = `${own}_${number}`;
    const output = [
      { ...reasoning('Hm.'), id: `rs_${tag}`, encrypted_content: `sealed_${tag}` },
      message(`Answer ${number} of ${name}.`, `msg_${tag}`),
    ];
    const head = { id: `resp_${tag}`, store: body.store ?? true };
    if (!body.stream) return sendJson(response, 200, responseOf(output, head));
    const events = streamOf(output).map((event) =>
      event.response ? { ...event, response: { ...event.response, ...head } } : event,
    );
    const end = cutAt ? events.findIndex(({ type }) => type === cutAt) : undefined;
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(events.slice(0, end).map(namedEventOf).join(''));
  };
}

export const user = (content: string) => ({ role: 'user', content });

/** Asks the route `chat` through the SDK, and gives the final response, as a client would send it back. */
export async function ask({ openai }: Json, fields: Json, stream = false, key?: string): Promise<Json> {
  const body = { model: 'chat', input: 'Hello', ...fields };
  const options = key ? { headers: { authorization: `Bearer ${key}` } } : {};
  return stream
    ? openai.responses.stream(body, options).finalResponse()
    : openai.responses.create(body, options);
}
