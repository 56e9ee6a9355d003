// Writes GGUF version 3, llama.cpp's model format: a header, typed metadata, a table of tensors, then their data.
// Every number is little-endian.

const VERSION = 3;
const ALIGNMENT = 32;
const F32_TENSOR = 0;
const ARRAY = 9;

const number = (size, method) => (value) => {
  const bytes = Buffer.alloc(size);
  bytes[method](size === 8 ? BigInt(value) : value);
  return bytes;
};
const u32 = number(4, 'writeUInt32LE');
const u64 = number(8, 'writeBigUInt64LE');
const i32 = number(4, 'writeInt32LE');
const f32 = number(4, 'writeFloatLE');
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);

const TYPES = { u32: [4, u32], i32: [5, i32], f32: [6, f32], string: [8, string] };

function entry([key, [type, value]]) {
  const [code, encode] = TYPES[type];
  if (!Array.isArray(value)) return [string(key), u32(code), encode(value)];
  return [string(key), u32(ARRAY), u32(code), u64(value.length), ...value.map(encode)];
}

function aligned(parts) {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat(parts, Math.ceil(length / ALIGNMENT) * ALIGNMENT);
}

/** `metadata` maps a key to `[type, value or list]`. `tensors` maps a name to `{ shape, values }`, row length first. */
export function gguf(metadata, tensors) {
  const table = [];
  const blocks = [];
  let offset = 0;
  for (const [name, { shape, values }] of Object.entries(tensors)) {
    table.push(string(name), u32(shape.length), ...shape.map(u64), u32(F32_TENSOR), u64(offset));
    blocks.push(aligned(values.map(f32)));
    offset += blocks.at(-1).length;
  }
  const entries = Object.entries(metadata);
  const header = [Buffer.from('GGUF'), u32(VERSION), u64(blocks.length), u64(entries.length)];
  return Buffer.concat([aligned([...header, ...entries.flatMap(entry), ...table]), ...blocks]);
}
