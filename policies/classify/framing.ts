import { endOfString, parseJson } from '../../src/core/index.js';

/** Of a body that is not JSON, only this much is read. */
const MAX_CHARS = 65_536;
const MAX_DEPTH = 64;
const ENTITIES: Readonly<Record<string, string>> = {
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  '#39': "'",
  nbsp: ' ',
};

/** What an error body holds: its JSON, the last error among its events, a page's gist, or plain text. */
export function unframe(body: string): unknown {
  const text = body.trim();
  const json = parseJson(text);
  if (json !== undefined) return json;
  if (text.startsWith('<')) return gistOfPage(text.slice(0, MAX_CHARS));
  if (!/^(data|event|error|id|retry)?:/.test(text)) return text;
  const data = lastErrorData(text.slice(-MAX_CHARS));
  return data === undefined ? text : (parseJson(data) ?? data);
}

/** Parses as much as it can of JSON that was cut off, by closing whatever is still open. */
export function startOfJson(text: string): unknown {
  if (!/^(?:\[\s*)?\{\s*"/.test(text)) return undefined;
  // An escape may have been cut in two.
  const start = text.slice(0, MAX_CHARS).replace(/(?<!\\)\\+(?:u[\da-f]{0,3})?$/i, '');
  let closers = '';
  let upToLastComma = '';
  for (let at = 0; at < start.length && closers.length < MAX_DEPTH; at++) {
    const character = start[at];
    if (character === '"') at = endOfString(start, at) - 1;
    else if (character === '{' || character === '[') closers = (character === '{' ? '}' : ']') + closers;
    else if (character === '}' || character === ']') closers = closers.slice(1);
    else if (character === ',') upToLastComma = start.slice(0, at) + closers;
  }
  return parseJson(`${start}"${closers}`) ?? parseJson(start + closers) ?? parseJson(upToLastComma);
}

function lastErrorData(stream: string): string | undefined {
  const events = stream.split(/\r?\n\r?\n/).map((event) =>
    event
      .split(/\r?\n/)
      // Older llama.cpp servers name the field `error`.
      .filter((line) => /^(data|error):/.test(line))
      .map((line) => line.slice(line.indexOf(':') + 1).trim())
      .join('\n'),
  );
  const told = events.filter((data) => data && data !== '[DONE]');
  return told.findLast((data) => /"(error|base_resp)": ?["{]|"type": ?"error"/.test(data)) ?? told.at(-1);
}

/** A page's title, or else its first text. */
export function gistOfPage(html: string): string {
  const texts: string[] = [];
  for (const piece of html.split('<')) {
    const end = piece.indexOf('>');
    const text = piece.slice(end + 1).trim();
    if (end < 0 || !text || /^(script|style|!--)/i.test(piece)) continue;
    // `Message` is the title of an error in XML.
    if (/^(title|message)\b/i.test(piece)) return decodeEntities(text);
    texts.push(text);
  }
  return decodeEntities(texts[0] ?? '');
}

const decodeEntities = (text: string) =>
  text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (entity, name) => ENTITIES[name] ?? entity);
