/** Things that may be nested in a body. The scan notes them, so that a body without them is never parsed. */
export const Trait = {
  developerRole: 1,
  toolResults: 2,
  longToolId: 4,
  reasoningFields: 8,
  vendorFields: 16,
  media: 32,
  /** Earlier turns' thoughts, or tools that are loaded on demand, which a provider may not show to its model. */
  unreadFields: 64,
} as const;

export type Trait = (typeof Trait)[keyof typeof Trait];

export interface Traits {
  traits: number;
  /** Bytes of inline images, audio and files, which cost far fewer tokens than text of that size. */
  mediaBytes: number;
  mediaCount: number;
}

const WATCHED_KEYS: Record<string, Trait> = {
  role: Trait.developerRole,
  tool_call_id: Trait.toolResults,
  reasoning: Trait.reasoningFields,
  reasoning_content: Trait.reasoningFields,
  reasoning_details: Trait.reasoningFields,
  thinking: Trait.unreadFields,
  thought: Trait.unreadFields,
  encrypted_content: Trait.unreadFields,
  defer_loading: Trait.unreadFields,
  cache_control: Trait.vendorFields,
  extra_content: Trait.vendorFields,
  thinking_blocks: Trait.vendorFields,
  image_url: Trait.media,
  input_audio: Trait.media,
  file: Trait.media,
  file_data: Trait.media,
  inlineData: Trait.media,
  inline_data: Trait.media,
};

const MAX_TOOL_ID = 40;
const MIN_MEDIA = 2048;
const LETTER_D = 0x64;

// A key is looked up by its length and its two ends. A `Map` of strings adds 79% to a large request's CPU.
function shapeOf(bytes: Buffer, start: number, end: number): number {
  return (((end - start) & 31) << 5) | (((bytes[start + 1] as number) + (bytes[end - 2] as number)) & 31);
}

const watchedByShape = Array.from<{ key: Buffer; trait: Trait } | undefined>({ length: 1024 });
for (const [name, trait] of Object.entries(WATCHED_KEYS)) {
  const key = Buffer.from(`"${name}"`);
  const shape = shapeOf(key, 0, key.length);
  if (watchedByShape[shape]) throw new Error(`Another watched key has the shape of "${name}".`);
  watchedByShape[shape] = { key, trait };
}

/** Notes what a nested field shows, given where its key and its value lie, quotes included. */
export function noteTraits(
  found: Traits,
  bytes: Buffer,
  keyStart: number,
  keyEnd: number,
  start: number,
  end: number,
) {
  const watched = watchedByShape[shapeOf(bytes, keyStart, keyEnd)];
  if (!watched) return;
  const { key, trait } = watched;
  if (trait === Trait.developerRole && bytes[start + 1] !== LETTER_D) return;
  const isLongId = trait === Trait.toolResults && end - start - 2 > MAX_TOOL_ID;
  const isInline = trait === Trait.media && end - start > MIN_MEDIA;
  const shown = isLongId ? trait | Trait.longToolId : trait;
  const isNews = isInline || (found.traits & shown) !== shown;
  if (!isNews || key.compare(bytes, keyStart, keyEnd) !== 0) return;
  found.traits |= shown;
  if (isInline) {
    found.mediaBytes += end - start;
    found.mediaCount++;
  }
}
