import {
  type CacheMark,
  isObject,
  type JsonObject,
  type Media,
  type Opaque,
  objectOr,
  type Text,
  textPart,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, optional } from '../../common/checks.js';
import { fileMedia, mediaAt } from '../../common/media.js';
import type { Losses } from '../../common/vocabulary.js';
import { native, stringOr } from '../fields.js';
import { PARTS } from './vocabulary.js';

type Content = Text | Media | Opaque;

const NOT_BASE64 = 'a data URL that is not in base64';

export function cacheMarkOf({ cache_control, prompt_cache_breakpoint }: JsonObject): CacheMark | undefined {
  if (isObject(cache_control)) return cache_control;
  return prompt_cache_breakpoint ? { type: 'ephemeral' } : undefined;
}

/** A message's content. A cache mark on the message goes to its last part. */
export function readContent(message: JsonObject, where: string, losses: Losses): Content[] {
  const { content } = message;
  if (typeof content === 'string')
    return content ? [{ kind: 'text', text: content, cache: cacheMarkOf(message) }] : [];
  return asList(content ?? [], where).map((item, index, { length }) => {
    const part = asObject(item, `${where}[${index}]`);
    const cache = cacheMarkOf(part) ?? (index === length - 1 ? cacheMarkOf(message) : undefined);
    const type = asString(part.type, `${where}[${index}].type`);
    const read = losses.carries(PARTS, type) && readPart(part, `${where}[${index}]`);
    if (typeof read === 'object') return { ...read, cache, native: native(part) };
    if (read) losses.need(read);
    return { kind: 'opaque', native: native(part) };
  });
}

/** Gives the part, or a short description of it if no other dialect can take it. */
function readPart(part: JsonObject, where: string): Text | Media | string {
  switch (part.type) {
    case 'text':
      return textPart(asString(part.text, `${where}.text`));
    case 'refusal':
      return { ...textPart(asString(part.refusal, `${where}.refusal`)), isRefusal: true };
    case 'image_url': {
      const { url = part.image_url, detail } = objectOr(part.image_url);
      const source = asString(url, `${where}.image_url.url`);
      // Some local servers take a path, or bare base64.
      if (!/^(?:data|[a-z][a-z\d]+):/i.test(source)) return 'an image that is not given by a URL';
      const image = mediaAt(source, 'image/jpeg', where);
      return image ? { ...image, detail: stringOr(detail) || undefined } : NOT_BASE64;
    }
    case 'input_audio': {
      if (typeof part.input_audio === 'string') return 'audio with no format';
      const { data, format } = asObject(part.input_audio, `${where}.input_audio`);
      const type = `audio/${asString(format, `${where}.input_audio.format`)}`;
      return { kind: 'media', type, data: asString(data, `${where}.input_audio.data`) };
    }
    case 'file': {
      const file = asObject(part.file ?? part, `${where}.file`);
      if (file.file_id && !file.file_data) return 'a file uploaded to another provider';
      const name = optional(asString, file.filename, `${where}.file.filename`);
      return fileMedia(asString(file.file_data, `${where}.file.file_data`), name, where) ?? NOT_BASE64;
    }
    default:
      throw new TypeError(`The part "${part.type}" is listed as carried, and has no reader.`);
  }
}
