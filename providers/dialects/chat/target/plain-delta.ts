// Nearly every event of a stream is a bit of text and nothing else. This is the whole grammar of such an
// event, so one that matches is whole, and holds no error, finish reason or usage. The rest are parsed.
const CHARACTERS = String.raw`[^"\\\0-\x1f]*`;
const TEXT = String.raw`${CHARACTERS}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${CHARACTERS})*`;
const IDLE_FIELD = String.raw`"\w+":null|"index":0|"role":"assistant"`;
const OUTER_FIELD = String.raw`"(?!error")\w+":(?:"${CHARACTERS}"|\d+|null)`;

const object = (fields: string, middle: string) =>
  String.raw`\{(?:(?:${fields}),)*${middle}(?:,(?:${fields}))*\}`;

function grammar(names: string): RegExp {
  const choice = object(IDLE_FIELD, `"delta":${object(IDLE_FIELD, `"(?:${names})":"(${TEXT})"`)}`);
  return new RegExp(`^${object(OUTER_FIELD, String.raw`"choices":\[${choice}\]`)}$`);
}

const GRAMMARS = { text: grammar('content'), reasoning: grammar('reasoning_content|reasoning') };

// Keeps the matcher's stack small.
const MAX_LENGTH = 4096;

/** The text, if this data is exactly one such event of this kind. */
export function plainDelta(data: string, kind: keyof typeof GRAMMARS): string | undefined {
  const text = data.length > MAX_LENGTH ? undefined : GRAMMARS[kind].exec(data)?.[1];
  return text?.includes('\\') ? JSON.parse(`"${text}"`) : text;
}
