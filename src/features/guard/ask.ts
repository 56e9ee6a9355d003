import { isDeepStrictEqual } from 'node:util';
import { type Dispatcher, request as send } from 'undici';
import { z } from 'zod';
import type { Guard, GuardRequest, GuardService } from '../../core/guard.js';
import { isSame, parseJson, withoutBom } from '../../core/index.js';
import { onAbort } from '../../engine/cancellation.js';
import { VERSION } from '../../version.js';

// A service may send back all that it was sent, and escapes can make a text three times as long.
const REPLY_BYTES_PER_BYTE_SENT = 4;
const SPARE_REPLY_BYTES = 1024 * 1024;
const MAX_REASON = 1000;

/** The guard gave no verdict that can be followed. The message holds nothing of its URL, request or reply. */
export class GuardFailure extends Error {}

export type Ruling =
  | { readonly kind: 'allowed' }
  | { readonly kind: 'blocked'; readonly reason: string | undefined }
  | { readonly kind: 'rewritten'; readonly texts: readonly string[] };

const list = z.array(z.unknown()).nullish();
const verdictSchema = z.union([
  z.object({ action: z.literal('BLOCKED'), blocked_reason: z.string().optional().catch(undefined) }),
  z.object({
    action: z.enum(['NONE', 'GUARDRAIL_INTERVENED']),
    texts: z.array(z.string()).nullish(),
    images: list,
    tools: list,
    structured_messages: list,
  }),
]);

/** Asks one guard, within its timeout. Rejects with a `GuardFailure`. */
export async function ask(
  { checker, timeoutMs }: Guard,
  request: GuardRequest,
  dispatcher: Dispatcher,
  cancelled: AbortSignal,
): Promise<Ruling> {
  const controller = new AbortController();
  const { signal } = controller;
  const timer = setTimeout(
    () => controller.abort(new GuardFailure(`it took over ${timeoutMs} ms`)),
    timeoutMs,
  );
  const ignoreCancel = onAbort(cancelled, () => controller.abort(new GuardFailure('it was called off')));
  try {
    // A function may ignore its signal, and may change the list that it is given.
    const verdict = await Promise.race([
      new Promise((_, reject) => onAbort(signal, () => reject(signal.reason))),
      typeof checker === 'function'
        ? checker({ ...request, texts: [...request.texts] }, { signal })
        : post(checker, request, dispatcher, signal),
    ]);
    return rulingOf(verdict, request);
  } catch (error) {
    if (error instanceof GuardFailure) throw error;
    // An error's message could quote the URL or the texts.
    const { code, name } = Object(error) as NodeJS.ErrnoException;
    throw new GuardFailure(typeof checker === 'function' ? `it threw ${name ?? 'a value'}` : (code ?? name));
  } finally {
    clearTimeout(timer);
    ignoreCancel();
  }
}

async function post(
  { url, headers }: GuardService,
  request: GuardRequest,
  dispatcher: Dispatcher,
  signal: AbortSignal,
): Promise<unknown> {
  const sent = Buffer.from(JSON.stringify(request));
  const { statusCode, body } = await send(url, {
    method: 'POST',
    headers: { 'user-agent': `understudy/${VERSION}`, ...headers, 'content-type': 'application/json' },
    body: sent,
    dispatcher,
    signal,
  });
  if (statusCode >= 300) {
    body.on('error', () => {}).destroy();
    throw new GuardFailure(`it replied with status ${statusCode}`);
  }
  const chunks: Buffer[] = [];
  let room = sent.length * REPLY_BYTES_PER_BYTE_SENT + SPARE_REPLY_BYTES;
  for await (const chunk of body) {
    room -= chunk.length;
    if (room < 0) throw new GuardFailure('its reply is too large');
    chunks.push(chunk);
  }
  return parseJson(withoutBom(Buffer.concat(chunks)).toString());
}

function rulingOf(given: unknown, request: GuardRequest): Ruling {
  const { data: verdict } = verdictSchema.safeParse(given);
  if (!verdict) throw new GuardFailure('its reply is no verdict');
  if (verdict.action === 'BLOCKED')
    return { kind: 'blocked', reason: verdict.blocked_reason?.slice(0, MAX_REASON) };

  // LiteLLM uses any texts that come back, whatever the action, and services rely on that.
  const intervened = verdict.action === 'GUARDRAIL_INTERVENED';
  const texts = verdict.texts?.length || intervened ? (verdict.texts ?? []) : request.texts;
  if (texts.length !== request.texts.length)
    throw new GuardFailure(`it returned ${texts.length} texts for ${request.texts.length}`);
  const isRewritten = !isSame(texts, request.texts);
  // Only texts can be put back, and a request must not go on without a change that its guard wanted.
  const others = isRewritten ? (['images'] as const) : (['images', 'tools', 'structured_messages'] as const);
  const changed = others.find(
    (name) => verdict[name]?.length && !isDeepStrictEqual(verdict[name], request[name]),
  );
  if (intervened && changed) throw new GuardFailure(`it changed ${changed}, and only texts can be rewritten`);
  return isRewritten ? { kind: 'rewritten', texts } : { kind: 'allowed' };
}
