// How reasoning travels in a Gemini caller's history. Gemini CLI drops thought parts and keeps a call's
// `thoughtSignature`, so another vendor's reasoning is packed into that field, with its text. Google's Python and Go
// SDKs decode the field, so the pack is base64.
import { objectsIn, parseJson, type Reasoning } from '../../../src/core/index.js';
import { packSignature, UNSIGNED, unpackSignature } from '../common/signatures.js';

// Clients keep their histories, so every later release must still read what follows this tag. Its length is a
// multiple of three, so that its base64 does not depend on what follows.
const TAG = 'understudy.thoughts.1';

/** Claude refuses a shortened thinking block, so reasoning that is longer than this is not packed at all. */
const MAX_PACKED_CHARACTERS = 256 * 1024;

const STAND_INS = new Set<unknown>([UNSIGNED, 'context_engineering_is_the_way_to_go']);

/** Every pack begins with this text. */
export const PACK_MARK = Buffer.from(TAG).toString('base64');

export const isPack = (value: unknown): value is string =>
  typeof value === 'string' && value.startsWith(PACK_MARK);

/**
 * The `thoughtSignature` of a call that follows this reasoning. A turn's first call gets a pack even if that is empty,
 * so that a later request shows, without being parsed, that Gemini did not make the call.
 */
export function signatureFor(reasoning: readonly Reasoning[], isFirstCall: boolean): string | undefined {
  const own = reasoning.findLast(({ signature }) => signature?.dialect === 'gemini')?.signature;
  if (own) return own.value;
  if (reasoning.length === 0 && !isFirstCall) return undefined;
  const json = JSON.stringify(
    reasoning.map(({ text, signature }) => ({
      text,
      signature: signature && packSignature(signature, 'gemini'),
    })),
  );
  return Buffer.from(TAG + (json.length > MAX_PACKED_CHARACTERS ? '[]' : json)).toString('base64');
}

/** The reasoning that a call's `thoughtSignature` stands for. */
export function reasoningIn(value: unknown): Reasoning[] {
  if (typeof value !== 'string' || value === '' || STAND_INS.has(value)) return [];
  if (!isPack(value)) return [{ kind: 'reasoning', text: '', signature: { dialect: 'gemini', value } }];
  const packed = parseJson(Buffer.from(value, 'base64').toString('utf8', TAG.length));
  return objectsIn(packed).map(({ text, signature }) => ({
    kind: 'reasoning',
    text: typeof text === 'string' ? text : '',
    signature: unpackSignature(signature, 'gemini'),
  }));
}
