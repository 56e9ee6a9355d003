import { type DialectName, isObject, parseJson, type Signature } from '../../../src/core/index.js';

/** Google's stand-in for the signature of a call that Gemini did not make. */
export const UNSIGNED = 'skip_thought_signature_validator';

// A client returns its dialect's opaque field untouched, so that field can carry another vendor's signature.
// Clients keep their histories, so every later release must still read what follows this tag.
const TAG = 'understudy.1.';

/** A signature as a field of `dialect` holds it: bare if it is that dialect's own, and otherwise tagged. */
export function packSignature(signature: Signature | undefined, dialect: DialectName): string {
  if (signature?.dialect === dialect) return signature.value;
  return TAG + Buffer.from(JSON.stringify(signature ?? {})).toString('base64url');
}

/** Whether we wrote this value, so that no vendor may be given it. */
export const isPacked = (value: unknown): boolean => typeof value === 'string' && value.startsWith(TAG);

/** A body whose bytes lack this text holds no packed signature. */
export const PACKED_MARK = `"${TAG}`;

/** Undefined for reasoning that no one signed. */
export function unpackSignature(field: unknown, dialect: DialectName): Signature | undefined {
  if (typeof field !== 'string' || field === '') return undefined;
  if (!isPacked(field)) return { dialect, value: field };
  const packed = parseJson(Buffer.from(field.slice(TAG.length), 'base64url').toString());
  if (!isObject(packed) || typeof packed.dialect !== 'string' || typeof packed.value !== 'string')
    return undefined;
  const { value, id, isRedacted } = packed;
  return {
    dialect: packed.dialect as DialectName,
    value,
    ...(typeof id === 'string' && { id }),
    ...(isRedacted === true && { isRedacted }),
  };
}
