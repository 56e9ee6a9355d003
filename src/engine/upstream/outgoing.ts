import {
  type Body,
  type Endpoint,
  type HttpRequest,
  headerOf,
  type Outbound,
  type Prompt,
  promptOf,
  type ReplyReader,
  type TargetDialect,
  type Written,
} from '../../core/index.js';
import { type Dispatch, post } from '../../transport/transport.js';

/** All that decides the bytes of one attempt. */
export interface Order {
  readonly endpoint: Endpoint;
  readonly dialect: TargetDialect;
  readonly workarounds: readonly string[];
  readonly outbound: Outbound;
}

export interface Outgoing {
  readonly request: HttpRequest;
  readonly reader: ReplyReader;
  /** The hosted tools that a translation left out. */
  readonly leftOut: readonly string[] | undefined;
}

export const isRelayed = ({ endpoint, dialect }: Order): boolean => endpoint.name === dialect.name;

/** The dialect writes the request, and the host acts last. Throws `BadRequest` if the request makes no sense. */
export function outgoing(order: Order, forwarded: readonly string[]): Outgoing {
  const { dialect, outbound } = order;
  const { target } = outbound;
  const prompt = promptFor(order);
  const written = write(order, prompt);
  const { raw } = written;
  const type = raw ? raw.type : 'application/json';
  const headers: Record<string, string> = type ? { 'content-type': type } : {};
  const forward = (name: string) => {
    const value = headerOf(outbound.headers, name);
    if (value !== undefined) headers[name] ??= value;
  };
  forwarded.forEach(forward);
  target.forwardHeaders.forEach(forward);
  const protocol = prompt ? undefined : dialect.protocolHeaders;
  if (protocol) for (const name in outbound.headers) if (protocol.test(name)) forward(name);
  for (const name in written.headers) {
    headers[name] = [headers[name] ?? [], written.headers[name] as string].flat().join(',');
  }
  Object.assign(headers, target.provider.headers);
  const request = target.provider.host.request(dialect, outbound, written.body, headers);
  return {
    request: raw ? { ...request, ...raw } : request,
    reader: dialect.reader(outbound, prompt),
    leftOut: prompt?.hostedTools,
  };
}

export function dispatchOf(origin: string, { method, path, headers, body, upload }: HttpRequest): Dispatch {
  if (!method) return post(origin, path, headers, body);
  return { origin, path, method, headers, body: upload?.() as Dispatch['body'], reused: false };
}

/** A translation is one awaited step, so that a huge one can leave the event loop without the engine knowing. */
export const translated = async (order: Order, forwarded: readonly string[]): Promise<Outgoing> =>
  outgoing(order, forwarded);

/** The body as the target gets it. */
export const writtenBody = (order: Order): Body => write(order, promptFor(order)).body;

const promptFor = (order: Order) =>
  isRelayed(order) ? undefined : promptOf(order.endpoint, order.outbound.body);

function write({ dialect, workarounds, outbound }: Order, prompt: Prompt | undefined): Written {
  const written = (
    prompt ? dialect.translation?.write(prompt, outbound) : dialect.relay?.(outbound)
  ) as Written;
  if (workarounds.length === 0) return written;
  const chosen = dialect.workarounds.filter(({ name }) => workarounds.includes(name));
  const body = chosen.reduce(
    (body, workaround) => workaround.apply(body, outbound.target) ?? body,
    written.body,
  );
  return { ...written, body };
}
