// A vector comes as a list of numbers, or as little-endian 32-bit floats in base64.

const FLOAT_BYTES = 4;
const BASE64 = /^[\w+/-]+={0,2}$/;

/** Undefined unless it is one or more finite numbers. */
export function readVector(embedding: unknown): readonly number[] | undefined {
  const numbers = typeof embedding === 'string' ? unpack(embedding) : embedding;
  return Array.isArray(numbers) && numbers.length > 0 && numbers.every(Number.isFinite) ? numbers : undefined;
}

export function pack(numbers: readonly number[]): string {
  const bytes = Buffer.alloc(numbers.length * FLOAT_BYTES);
  for (const [at, number] of numbers.entries()) bytes.writeFloatLE(number, at * FLOAT_BYTES);
  return bytes.toString('base64');
}

function unpack(base64: string): number[] | undefined {
  const bytes = Buffer.from(base64, 'base64');
  if (!BASE64.test(base64) || bytes.length % FLOAT_BYTES !== 0) return undefined;
  const numbers: number[] = [];
  for (let at = 0; at < bytes.length; at += FLOAT_BYTES) numbers.push(bytes.readFloatLE(at));
  return numbers;
}
