import {
  atOnce,
  type Body,
  type Endpoint,
  type HeaderMap,
  type HttpRequest,
  headerOf,
  type Outbound,
  type Prompt,
  promptOf,
  type ReplyReader,
  type Steps,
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
export function outgoing(order: Order, forwarded: readonly string[], written = write(order)): Outgoing {
  const { dialect, outbound } = order;
  const { target } = outbound;
  const prompt = promptFor(order);
  const { raw } = written;
  const type = raw ? raw.type : 'application/json';
  const headers: Record<string, string> = type ? { 'content-type': type } : {};
  for (const name of forwarded) forward(name, outbound.headers, headers);
  for (const name of target.forwardHeaders) forward(name, outbound.headers, headers);
  const protocol = prompt ? undefined : dialect.protocolHeaders;
  if (protocol)
    for (const name in outbound.headers) if (protocol.test(name)) forward(name, outbound.headers, headers);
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

function forward(name: string, from: HeaderMap, to: Record<string, string>): void {
  const value = headerOf(from, name);
  if (value !== undefined) to[name] ??= value;
}

export function dispatchOf(origin: string, { method, path, headers, body, upload }: HttpRequest): Dispatch {
  if (!method) return post(origin, path, headers, body);
  return { origin, path, method, headers, body: upload?.() as Dispatch['body'], reused: false };
}

/** The same for a translation, in steps, since a history can be megabytes. */
export function* translated(order: Order, forwarded: readonly string[]): Steps<Outgoing> {
  const written = mended(order, yield* translation(order));
  yield;
  yield* written.body.serialise();
  return outgoing(order, forwarded, written);
}

/** The body as the target gets it. */
export const writtenBody = (order: Order): Body => write(order).body;

const promptFor = (order: Order) =>
  isRelayed(order) ? undefined : promptOf(order.endpoint, order.outbound.body);

const translation = (order: Order) =>
  order.dialect.translation?.write(promptFor(order) as Prompt, order.outbound) as Steps<Written>;

const write = (order: Order) =>
  mended(
    order,
    isRelayed(order) ? (order.dialect.relay?.(order.outbound) as Written) : atOnce(translation(order)),
  );

function mended({ dialect, workarounds, outbound }: Order, written: Written): Written {
  if (workarounds.length === 0) return written;
  const chosen = dialect.workarounds.filter(({ name }) => workarounds.includes(name));
  const body = chosen.reduce(
    (body, workaround) => workaround.apply(body, outbound.target) ?? body,
    written.body,
  );
  return { ...written, body };
}
