// A one-layer Llama with random weights. It babbles words from a short list, and never stops by itself.
import { gguf } from './gguf.js';

const WIDTH = 32;
const HEADS = 2;
export const MAX_CONTEXT = 65_536;

const KIND = { normal: 1, unknown: 2, control: 3, byte: 6 };
// SentencePiece's sign for a space.
const SPACE = '\u2581';

const WORDS = [...'bdfgklmnprstvz'].flatMap((first) =>
  [...'aeiou'].flatMap((vowel) => [...'lmn'].map((last) => SPACE + first + vowel + last)),
);
const byteToken = (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`;
const VOCABULARY = [
  ['<unk>', KIND.unknown],
  ['<s>', KIND.control],
  ['</s>', KIND.control],
  ...Array.from({ length: 256 }, byteToken).map((token) => [token, KIND.byte]),
  ...[SPACE, ...WORDS].map((token) => [token, KIND.normal]),
];

/** What an answer of exactly `count` tokens looks like. */
export const babble = (count) => new RegExp(`^ ?(?:[a-z]{3} ){${count - 1}}[a-z]{3}$`);

export function tinyModel() {
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 0x7fffffff;
    return seed / 0x7fffffff - 0.5;
  };
  const matrix = (rows, weightIn = random) => ({
    shape: [WIDTH, rows],
    values: Array.from({ length: WIDTH * rows }, (_, at) => weightIn(Math.floor(at / WIDTH))),
  });
  const norm = { shape: [WIDTH], values: Array(WIDTH).fill(1) };
  const layer = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'];
  // Every other token scores zero and about half of the words score more, so top-k sampling picks only words.
  const wordsOnly = (row) => (row >= VOCABULARY.length - WORDS.length ? random() : 0);

  return gguf(
    {
      'general.architecture': ['string', 'llama'],
      'llama.context_length': ['u32', MAX_CONTEXT],
      'llama.embedding_length': ['u32', WIDTH],
      'llama.feed_forward_length': ['u32', WIDTH],
      'llama.block_count': ['u32', 1],
      'llama.attention.head_count': ['u32', HEADS],
      'llama.attention.layer_norm_rms_epsilon': ['f32', 1e-5],
      'tokenizer.ggml.model': ['string', 'llama'],
      'tokenizer.ggml.tokens': ['string', VOCABULARY.map(([token]) => token)],
      'tokenizer.ggml.token_type': ['i32', VOCABULARY.map(([, kind]) => kind)],
    },
    {
      'token_embd.weight': matrix(VOCABULARY.length),
      'blk.0.attn_norm.weight': norm,
      'blk.0.ffn_norm.weight': norm,
      ...Object.fromEntries(layer.map((name) => [`blk.0.${name}.weight`, matrix(WIDTH)])),
      'output_norm.weight': norm,
      'output.weight': matrix(VOCABULARY.length, wordsOnly),
    },
  );
}
