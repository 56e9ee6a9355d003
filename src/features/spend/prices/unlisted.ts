import type { ModelPrice } from '@pydantic/genai-prices';

const claude = (input: number, cacheRead: number, output: number): ModelPrice => ({
  input_mtok: input,
  cache_read_mtok: cacheRead,
  cache_write_mtok: input * 1.25,
  output_mtok: output,
});

/** Current models that the bundled list lacks, by `seller/model`. An entry here is ignored once the list has the model. */
export const UNLISTED_PRICES = new Map([
  ['anthropic/claude-fable-5-2', claude(8, 0.2, 40)],
  ['anthropic/claude-mythos-5', claude(10, 1, 50)],
  ['anthropic/claude-mythos-5-1', claude(10, 0.25, 50)],
  ['anthropic/claude-mythos-5-2', claude(8, 0.2, 40)],
]);
