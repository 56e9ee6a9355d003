// What a client sends, and the error events that it may get.
import type { IncomingHttpHeaders } from 'node:http';
import { openAiError } from '../../../providers/dialects/common/errors.js';
import { stringOr } from '../../../providers/dialects/responses/items.js';
import { BadRequest, Body, type ErrorResponse, objectOr } from '../../core/index.js';
import type { HeaderList } from '../reply.js';

/** Codex puts these headers in `client_metadata`, since they change from turn to turn. */
const TURN_HEADERS = Object.entries({
  traceparent: 'ws_request_header_traceparent',
  tracestate: 'ws_request_header_tracestate',
  'x-openai-internal-codex-responses-lite': 'ws_request_header_x_openai_internal_codex_responses_lite',
  'x-codex-turn-metadata': 'x-codex-turn-metadata',
  'x-codex-window-id': 'x-codex-window-id',
});
const HEADER_VALUE = /^[\x20-\x7e]{1,8192}$/;
const TRANSPORT_BETA = /^\s*responses_websockets\b/;

/** A message that takes a turn. One that is malformed does too, so that errors come in the order of their causes. */
export interface Create {
  readonly kind: 'create';
  readonly size: number;
  /** The request as HTTP would carry it, or why the message is none. */
  readonly body: Body | ErrorResponse;
  readonly previous?: string;
  readonly isWarmUp?: boolean;
  readonly headers?: IncomingHttpHeaders;
}

/** A message about a response that has begun. */
export interface Control {
  readonly kind: 'steer' | 'interrupt' | 'processed';
  readonly body: Body;
}

export function readMessage(bytes: Buffer): Create | Control {
  try {
    const body = Body.parse(bytes);
    const type = body.get('type');
    if (type === 'response.create') return createOf(body);
    const kind = (['steer', 'interrupt', 'processed'] as const).find((name) => type === `response.${name}`);
    if (kind) return { kind, body };
    throw new BadRequest('A message\'s "type" must be "response.create" or "response.steer".');
  } catch (error) {
    if (!(error instanceof BadRequest)) throw error;
    return { kind: 'create', size: 0, body: badRequest(error.message) };
  }
}

export function createOf(body: Body): Create {
  const metadata = objectOr(body.get('client_metadata'));
  const headers = TURN_HEADERS.flatMap(([name, field]) => {
    const value = stringOr(metadata[field], '');
    return HEADER_VALUE.test(value) ? [[name, value]] : [];
  });
  const create: Create = {
    kind: 'create',
    size: body.sourceLength,
    body: body.with({ type: undefined, generate: undefined, stream: true }),
    previous: stringOr(body.get('previous_response_id'), undefined),
    isWarmUp: body.get('generate') === false,
    headers: Object.fromEntries(headers),
  };
  body.trim();
  return create;
}

/** A handshake's headers without the beta that asks for a WebSocket, since providers are asked over HTTP. */
export function withoutTransportBeta({ 'openai-beta': betas = '', ...rest }: IncomingHttpHeaders) {
  const others = String(betas)
    .split(',')
    .filter((beta) => beta && !TRANSPORT_BETA.test(beta));
  return others.length > 0 ? { ...rest, 'openai-beta': others.join(',').trim() } : rest;
}

export const badRequest = (message: string): ErrorResponse => ({ status: 400, code: 'bad_request', message });

/** It has the status and the headers of an HTTP error. OpenAI's SDKs read the flat fields, and Codex the nested. */
export function errorEvent(refusal: ErrorResponse, given: HeaderList = [], sequence = 0): string {
  const { status, retryAfterMs, accountHeaders = [] } = refusal;
  const own = openAiError(refusal);
  const flat = { code: stringOr(own.code, refusal.code), message: own.message, param: own.param ?? null };
  const headers = Object.fromEntries(accountHeaders);
  for (let at = 0; at < given.length; at += 2) headers[given[at] as string] = given[at + 1] as string;
  if (retryAfterMs !== undefined)
    headers['retry-after'] = String(Math.max(1, Math.ceil(retryAfterMs / 1000)));
  const error = { ...own, ...flat };
  return JSON.stringify({ type: 'error', sequence_number: sequence, status, ...flat, error, headers });
}

/** An `error` event would end the running turn for the client, so this refusal has an event of its own. */
export const cannotInterrupt = (request: Body): string =>
  JSON.stringify({
    type: 'response.interrupt.failed',
    response_id: stringOr(request.get('response_id'), null),
    error: {
      type: 'invalid_request_error',
      code: 'interrupt_not_supported',
      message: 'The proxy cannot interrupt a response. Close the connection to stop it.',
    },
  });
