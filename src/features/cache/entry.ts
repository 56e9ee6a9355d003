import { type CacheSettings, isObject, parseJson, type Route, type Target } from '../../core/index.js';

/** Part of every key and every shared value, so that two releases can use one store. */
export const FORMAT = 2;

export interface Entry {
  /** The answer's frames, as a tape. */
  readonly answer: Buffer;
  /** The id of the target that made it. */
  readonly maker: string;
  readonly madeAt: number;
}

export const lifeOf = ({ ttlMs, staleIfErrorMs }: CacheSettings): number => ttlMs + staleIfErrorMs;

export const makerOf = ({ maker }: Entry, { targets }: Route): Target | undefined =>
  targets.find(({ id }) => id === maker);

/** A line of JSON, and then the answer's bytes. */
export function encode({ answer, maker, madeAt }: Entry): Buffer {
  const head = JSON.stringify({ format: FORMAT, maker, madeAt, size: answer.length });
  return Buffer.concat([Buffer.from(`${head}\n`), answer]);
}

/** Undefined for anything but a whole value of this format. */
export function decode(value: Buffer): Entry | undefined {
  const start = value.indexOf('\n') + 1;
  const head = parseJson(value.toString('utf8', 0, start));
  if (!isObject(head) || head.format !== FORMAT || head.size !== value.length - start) return undefined;
  const { maker, madeAt } = head;
  if (typeof maker !== 'string' || typeof madeAt !== 'number' || !Number.isFinite(madeAt)) return undefined;
  return { answer: value.subarray(start), maker, madeAt };
}
