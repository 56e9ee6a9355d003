import { z } from 'zod';
import { type Attempt, allAttempts, type EndedRequest, headerOf, nameOfClient } from '../../core/index.js';
import { CREDENTIAL_NAME } from '../../engine/redact.js';
import { wallTime } from '../../transport/clock.js';
import { tellingHeaders } from '../cache/key.js';
import type { Said } from './said.js';
import type { Clean } from './secrets.js';

export const FORMAT = 1;
const MAX_ANSWER = 64 * 1024;
const MAX_MESSAGE = 2000;

/** How a request went: the part of a record that a replay is compared with. */
export const resultSchema = z.object({
  model: z.string(),
  outcome: z.string(),
  error: z.object({ status: z.number().optional(), code: z.string(), message: z.string() }).optional(),
  ms: z.number(),
  cache: z.string().optional(),
  attempts: z.array(
    z.looseObject({
      target: z.string().optional(),
      result: z.string().optional(),
      injected: z.boolean().optional(),
    }),
  ),
  answer: z
    .object({
      text: z.string(),
      tool_calls: z.array(z.object({ name: z.string(), arguments: z.string() })).optional(),
      finish: z.string().optional(),
      truncated: z.boolean().optional(),
    })
    .optional(),
});

export const recordSchema = resultSchema.extend({
  format: z.literal(FORMAT),
  id: z.string(),
  time: z.string(),
  endpoint: z.enum(['chat', 'responses', 'messages', 'gemini', 'embeddings']),
  stream: z.boolean().optional(),
  headers: z.record(z.string(), z.string()),
  body: z.string().optional(),
});

export type Result = z.infer<typeof resultSchema>;
export type RequestRecord = z.infer<typeof recordSchema>;

/** What was seen of one request. */
export interface Capture {
  readonly report: EndedRequest;
  readonly model: string;
  readonly body: Buffer;
  readonly said: Said | undefined;
  /** The answer was longer than `said`. */
  readonly replyWasCut: boolean;
}

/** Whatever a caller or a provider wrote goes through `clean`. */
export function recordOf({ report, model, body, said, replyWasCut }: Capture, clean: Clean) {
  const { call, outcome, refusal, endedAt, cache, rescues, attempts, children } = report;
  const headers = [...tellingHeaders(call.route), 'x-session-id'].flatMap((name) => {
    const value = headerOf(call.headers, name);
    return value === undefined || CREDENTIAL_NAME.test(name) ? [] : [[name, clean(value)]];
  });
  const error = refusal && {
    status: refusal.status,
    code: refusal.code,
    message: clean(refusal.message).slice(0, MAX_MESSAGE),
  };
  return {
    format: FORMAT,
    id: call.id,
    time: new Date(wallTime(call.startedAt)).toISOString(),
    endpoint: call.endpoint.name as RequestRecord['endpoint'],
    model: clean(model),
    route: call.route.name,
    client: nameOfClient(call.client),
    stream: call.stream,
    outcome,
    error,
    ms: endedAt - call.startedAt,
    cache,
    rescues: rescues.length > 0 ? rescues : undefined,
    attempts: attempts.map((attempt) => attemptOf(attempt, clean)),
    consulted:
      children.length > 0 ? children.flatMap(allAttempts).map((one) => attemptOf(one, clean)) : undefined,
    answer: said && answerOf(said, clean, replyWasCut),
    headers: Object.fromEntries(headers) as Record<string, string>,
    // As text, since a reader that parsed it along with the line would round its big integers.
    body: clean(body.toString()),
  } satisfies RequestRecord & Record<string, unknown>;
}

export function attemptOf(attempt: Attempt, clean: Clean) {
  const { target, key, result, failure, startedAt, endedAt = startedAt, rescue, usage } = attempt;
  return {
    target: clean(target.id),
    key: key.fingerprint,
    result,
    ms: endedAt - startedAt,
    status: failure?.status,
    message: failure && clean(failure.message).slice(0, MAX_MESSAGE),
    injected: failure?.injected,
    rescue,
    usage,
  };
}

export function answerOf({ text, toolCalls, finish }: Said, clean: Clean, wasCut: boolean): Result['answer'] {
  let room = MAX_ANSWER;
  // Cleaned before it is capped, or the cap could leave half a key.
  const fit = (piece: string, mayBeCut = wasCut) => {
    const whole = clean(piece, mayBeCut);
    const kept = whole.slice(0, Math.max(0, room));
    room -= whole.length;
    return kept;
  };
  return {
    finish: finish && fit(finish, false),
    text: fit(text),
    tool_calls:
      toolCalls.length > 0
        ? toolCalls.map((call) => ({ name: fit(call.name, false), arguments: fit(call.arguments) }))
        : undefined,
    truncated: wasCut || room < 0 || undefined,
  };
}
