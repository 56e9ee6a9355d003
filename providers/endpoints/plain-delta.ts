// Nearly every event of a stream is a bit of text and nothing else. This is the whole grammar of such an
// event, so one that matches is whole, and holds no error, finish reason or usage. The rest are parsed.
const CHARACTERS = String.raw`[^"\\\0-\x1f]*`;
const TEXT = String.raw`${CHARACTERS}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${CHARACTERS})*`;
const IDLE_FIELD = String.raw`"\w+":null|"index":0|"role":"assistant"`;
const OUTER_FIELD = String.raw`"(?!error")\w+":(?:"${CHARACTERS}"|\d+|null)`;

const object = (fields: string, middle: string) =>
  String.raw`\{(?:(?:${fields}),)*${middle}(?:,(?:${fields}))*\}`;

const DELTA = object(IDLE_FIELD, `"(?:content|reasoning_content|reasoning)":"(${TEXT})"`);
const CHOICE = object(IDLE_FIELD, `"delta":${DELTA}`);
const PLAIN_DELTA = new RegExp(
  String.raw`^data: ?${object(OUTER_FIELD, String.raw`"choices":\[${CHOICE}\]`)}\n\n$`,
);

// Keeps the matcher's stack small.
const MAX_LENGTH = 4096;

/** The length of the text, if these bytes are exactly one such event; else 0. */
export function plainTextLength(bytes: string): number {
  return bytes.length > MAX_LENGTH ? 0 : (PLAIN_DELTA.exec(bytes)?.[1]?.length ?? 0);
}
