// A tool call's arguments are JSON inside a string, where the scan of a body cannot hold them to its limits.
import { MAX_PARSED_ENTRIES } from './body.js';
import { MAX_DEPTH } from './scan.js';
import { endOfString } from './text.js';
import { parseJson } from './value.js';

/** The value in `text`, or undefined if it is not JSON, or is too deep or has too many values to parse safely. */
export function parseArguments(text: string): unknown {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at) - 1;
    else if (character === '}' || character === ']') depth--;
    else if (character === ',') values++;
    else if (character === '{' || character === '[') {
      depth++;
      values++;
    }
    if (depth > MAX_DEPTH || values > MAX_PARSED_ENTRIES) return undefined;
  }
  return parseJson(text);
}
