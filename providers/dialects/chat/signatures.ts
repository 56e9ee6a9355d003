// Chat has no field for signed reasoning, so each vendor's travels where other gateways put it.
import {
  type JsonObject,
  objectOr,
  objectsIn,
  parseJson,
  type Reasoning,
  type Signature,
} from '../../../src/core/index.js';
import { isPacked, packSignature, unpackSignature } from '../common/signatures.js';
import { stringOr, thoughtsOf } from './fields.js';

const reasoning = (text: string, signature?: Signature): Reasoning => ({
  kind: 'reasoning',
  text,
  signature,
});

/** A message's reasoning, apart from any that its calls carry. */
export function readReasoning(message: JsonObject): Reasoning[] {
  if (!message.thinking_blocks && !message.reasoning_details && !thoughtsOf(message)) return [];
  const signed = [
    ...objectsIn(message.thinking_blocks).flatMap(readThinkingBlock),
    ...objectsIn(message.reasoning_details).flatMap(readPacked),
  ];
  const text = signed.some((part) => part.text) ? '' : thoughtsOf(message);
  const details = objectsIn(message.reasoning_details).filter(({ data }) => !isPacked(data));
  const own = details.length > 0 ? detailsSignature(details) : undefined;
  return text || own ? [reasoning(text, own), ...signed] : signed;
}

function readThinkingBlock({ type, thinking, signature, data }: JsonObject): Reasoning[] {
  const isRedacted = type === 'redacted_thinking';
  const value = stringOr(isRedacted ? data : signature);
  if (!value || !(isRedacted || type === 'thinking')) return [];
  return [reasoning(stringOr(thinking), { dialect: 'messages', value, ...(isRedacted && { isRedacted }) })];
}

function readPacked({ data }: JsonObject): Reasoning[] {
  const signature = isPacked(data) && unpackSignature(data, 'chat');
  return signature ? [reasoning('', signature)] : [];
}

/** Chat's own signature is a list of `reasoning_details`. Its `id` names the model that made them, if known. */
export const detailsSignature = (details: JsonObject[], id?: string): Signature => ({
  dialect: 'chat',
  value: JSON.stringify(details),
  id,
});

/** Gemini's signature on a call. */
export function callSignature({ extra_content: extra }: JsonObject): Signature | undefined {
  const value = stringOr(objectOr(objectOr(extra).google).thought_signature);
  return value ? { dialect: 'gemini', value } : undefined;
}

export const signedCallFields = (value: string) => ({
  extra_content: { google: { thought_signature: value } },
});

/** The fields of a message that carry these parts' signatures. Gemini's go on the calls instead. */
export function signedFields(parts: readonly Reasoning[]): JsonObject {
  const blocks: JsonObject[] = [];
  const details: JsonObject[] = [];
  for (const { text, signature } of parts) {
    if (!signature || signature.dialect === 'gemini') continue;
    const { dialect, value, isRedacted } = signature;
    if (dialect === 'chat') for (const detail of objectsIn(parseJson(value))) details.push(detail);
    else if (dialect !== 'messages')
      details.push({ type: 'reasoning.encrypted', data: packSignature(signature, 'chat') });
    else if (isRedacted) blocks.push({ type: 'redacted_thinking', data: value });
    else blocks.push({ type: 'thinking', thinking: text, signature: value });
  }
  return {
    ...(blocks.length > 0 && { thinking_blocks: blocks }),
    ...(details.length > 0 && { reasoning_details: details }),
  };
}
