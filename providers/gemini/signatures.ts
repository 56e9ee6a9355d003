import { type Body, type ChatMessage, isObject, type SessionStore } from '../../src/core/index.js';
import type { Exchange } from '../common/turns.js';

// Gemini signs the first call of each step, and wants the signature back. Most clients drop
// `extra_content`, so it is also noted under the call's id.

/** Google's stand-in for a call that Gemini did not make. */
export const UNSIGNED = 'skip_thought_signature_validator';

const noteName = (callId: string) => `signature ${callId}`;
const carrying = (signature: string) => ({ extra_content: { google: { thought_signature: signature } } });

function signatureIn(extra: unknown): string | undefined {
  const signature = isObject(extra) && isObject(extra.google) && extra.google.thought_signature;
  return typeof signature === 'string' && signature ? signature : undefined;
}

/** SessionStore a signature, and gives the fields that carry it through a client which keeps everything. */
export function remember(sessionData: SessionStore, callId: string, signature: string): object {
  sessionData.set(noteName(callId), signature);
  return carrying(signature);
}

export function recall(sessionData: SessionStore, { extra, givenId }: Exchange): string | undefined {
  return signatureIn(extra) ?? sessionData.get(noteName(givenId));
}

/** The request with the stand-in on every call, which overrules the notes. Undefined if it has that already. */
export function unsigned(body: Body): Body | undefined {
  const callsOf = ({ tool_calls }: ChatMessage) => (Array.isArray(tool_calls) ? tool_calls : []);
  if (body.messages.flatMap(callsOf).every((call) => signatureIn(call?.extra_content) === UNSIGNED))
    return undefined;
  const messages = body.messages.map((message) => {
    const calls = callsOf(message).map((call) => ({ ...call, ...carrying(UNSIGNED) }));
    return calls.length > 0 ? { ...message, tool_calls: calls } : message;
  });
  return body.with({ messages });
}
