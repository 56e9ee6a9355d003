import { crc32, deflateSync } from 'node:zlib';

export const COLOURS = {
  red: [255, 0, 0],
  green: [0, 170, 0],
  blue: [0, 0, 255],
  yellow: [255, 255, 0],
  black: [0, 0, 0],
  white: [255, 255, 255],
} as const;

export type Colour = keyof typeof COLOURS;

const STRIPE_WIDTH = 64;
const HEIGHT = 128;
const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');
/** The end of a PNG's header: eight bits each of red, green and blue, with no interlacing. */
const TRUE_COLOUR = Buffer.from([8, 2, 0, 0, 0]);
const NO_FILTER = 0;

/** A PNG of vertical stripes, from left to right. */
export function stripes(colours: readonly Colour[]): Buffer {
  const pixels = colours.flatMap((colour) => Array(STRIPE_WIDTH).fill(COLOURS[colour]).flat());
  const row = Buffer.from([NO_FILTER, ...pixels]);
  return Buffer.concat([
    SIGNATURE,
    chunk('IHDR', Buffer.concat([uint32(colours.length * STRIPE_WIDTH), uint32(HEIGHT), TRUE_COLOUR])),
    chunk('IDAT', deflateSync(Buffer.concat(Array(HEIGHT).fill(row)))),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer {
  const content = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), content, uint32(crc32(content))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
