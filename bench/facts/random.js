/** Seeded draws, so that every run measures the same conversations. */
export function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const between = (low, high) => low + Math.floor(next() * (high - low + 1));
  const pick = (choices) => {
    const list = typeof choices === 'string' ? choices.split('|') : choices;
    return list[between(0, list.length - 1)];
  };
  return {
    next,
    between,
    pick,
    several: (low, high, make) => Array.from({ length: between(low, high) }, make),
  };
}
