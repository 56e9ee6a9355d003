import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Request<Params> {
  path: string;
  headers: IncomingHttpHeaders;
  params: Params;
}

/** A whole reply, or the events of a stream. */
export type Answer = { whole: object } | { events: object[] };

export interface Vendor<Params> {
  basePath: string;
  /** Throws `Refused` where the real service is known to answer 400. */
  answer(request: Request<Params>): Answer;
  error(status: number, message: string): object;
  frame(event: object): string;
  trailer?: string;
}

export class Refused extends Error {}

export function demand(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new Refused(complaint);
}

export function demandOnly(
  object: object,
  names: readonly string[],
  complain: (name: string) => string,
): void {
  for (const name of Object.keys(object)) demand(names.includes(name), complain(name));
}

export const sign = (...parts: unknown[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('base64');

let serial = 0;
export const nextId = (prefix: string) => `${prefix}${String(++serial).padStart(8, '0')}`;

export const STORY = 'Once upon a time a proxy kept its word, and every answer that it gave was whole.';

/** The model behind every fake. With a tool, it asks about two cities at once, then a third, then sums up. */
export function act(tool: string | undefined, results: string[]) {
  const ask = (...cities: string[]) => cities.map((city) => ({ name: tool as string, args: { city } }));
  if (!tool) return { text: STORY, calls: [] };
  if (results.length === 0) return { text: 'Let me look.', calls: ask('Oslo', 'Lima') };
  return results.length < 3 ? { text: '', calls: ask('Pune') } : { text: results.join('; '), calls: [] };
}

export const pieces = (text: string): string[] => text.match(/.{1,8}/gs) ?? [];

/** Serves a vendor on loopback. Set `down` for an outage, or `cutAfter` to end streams after that many events. */
export async function serve<Params>(vendor: Vendor<Params>) {
  const fake = {
    url: '',
    down: false,
    cutAfter: undefined as number | undefined,
    requests: [] as Request<Params>[],
    refusals: [] as string[],
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
  const server = createServer(async (incoming, outgoing) => {
    const request = {
      path: incoming.url ?? '',
      headers: incoming.headers,
      params: (await json(incoming)) as Params,
    };
    const send = (status: number, body: object) =>
      outgoing.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (fake.down) return send(503, vendor.error(503, 'Overloaded'));
    fake.requests.push(request);
    try {
      const answer = vendor.answer(request);
      if ('whole' in answer) return send(200, answer.whole);
      outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const event of answer.events.slice(0, fake.cutAfter)) outgoing.write(vendor.frame(event));
      return outgoing.end(vendor.trailer);
    } catch (error) {
      const { message } = error as Error;
      fake.refusals.push(message);
      return send(400, vendor.error(400, message));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  fake.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${vendor.basePath}`;
  return fake;
}
