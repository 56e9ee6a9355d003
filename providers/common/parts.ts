import { BadRequest, isObject, type JsonObject } from '../../src/core/index.js';
import { asList, asObject, asString, optional, quoted, Untranslatable } from './checks.js';

/** Asks for the prompt up to here to be cached. */
export type CacheMark = JsonObject;

export interface Text {
  kind: 'text';
  text: string;
  cache?: CacheMark;
}

/** An image, a sound or a document: inline, in base64, or at a URL. */
export type Media = { kind: 'media'; type: string; name?: string; cache?: CacheMark } & (
  | { data: string; url?: undefined }
  | { url: string; data?: undefined }
);

export type Part = Text | Media;

export const text = (words: string): Text => ({ kind: 'text', text: words });

const TYPES_BY_EXTENSION = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['pdf', 'application/pdf'],
  ['txt', 'text/plain'],
  ['md', 'text/markdown'],
  ['csv', 'text/csv'],
]);

/** How each format's first bytes look in base64. */
const SIGNATURES: [RegExp, string][] = [
  [/^iVBORw0KGgo/, 'image/png'],
  [/^\/9j\//, 'image/jpeg'],
  [/^R0lGOD/, 'image/gif'],
  [/^UklGR.{6}XRUJQ/, 'image/webp'],
  [/^JVBERi/, 'application/pdf'],
];

export function cacheMarkOf({ cache_control, prompt_cache_breakpoint }: JsonObject): CacheMark | undefined {
  if (isObject(cache_control)) return cache_control;
  return prompt_cache_breakpoint ? { type: 'ephemeral' } : undefined;
}

/** A message's content, without the empty texts that vendors refuse. */
export function readParts(content: unknown, where: string): Part[] {
  const given =
    typeof content === 'string' ? [{ type: 'text', text: content }] : asList(content ?? [], where);
  return given
    .map((item, index) => {
      const part = asObject(item, `${where}[${index}]`);
      return { ...readPart(part, `${where}[${index}]`), cache: cacheMarkOf(part) };
    })
    .filter((part) => part.kind === 'media' || part.text !== '');
}

function readPart(part: JsonObject, where: string): Part {
  switch (asString(part.type, `${where}.type`)) {
    case 'text':
      return text(asString(part.text, `${where}.text`));
    case 'refusal':
      return text(asString(part.refusal, `${where}.refusal`));
    case 'image_url': {
      const url = isObject(part.image_url) ? part.image_url.url : part.image_url;
      return locate(asString(url, `${where}.image_url.url`), 'image/jpeg', where);
    }
    case 'input_audio': {
      const { data, format } = asObject(part.input_audio, `${where}.input_audio`);
      const type = `audio/${asString(format, `${where}.input_audio.format`)}`;
      return { kind: 'media', type, data: asString(data, `${where}.input_audio.data`) };
    }
    case 'file':
      return readFile(asObject(part.file, `${where}.file`), `${where}.file`);
    default:
      throw new Untranslatable(`content of type ${quoted(part.type)}`);
  }
}

function readFile(file: JsonObject, where: string): Part {
  if (file.file_id && !file.file_data) throw new Untranslatable('a file uploaded to another provider');
  const name = optional(asString, file.filename, `${where}.filename`);
  const source = asString(file.file_data, `${where}.file_data`);
  const likelyType = typeByName(name ?? '') ?? 'application/octet-stream';
  const media = /^(?:data|https?):/i.test(source)
    ? locate(source, likelyType, where)
    : inline(source, likelyType);
  return { ...media, name };
}

function locate(url: string, likelyType: string, where: string): Media {
  if (!/^data:/i.test(url)) {
    if (!URL.canParse(url)) throw new BadRequest(`"${where}" must hold a URL.`);
    return { kind: 'media', type: typeByName(new URL(url).pathname) ?? likelyType, url };
  }
  const comma = url.indexOf(',');
  const [type, ...options] = url.slice('data:'.length, comma).toLowerCase().split(';');
  if (comma < 0) throw new BadRequest(`"${where}" holds a data URL with no data.`);
  if (!options.includes('base64')) throw new Untranslatable('a data URL that is not in base64');
  return inline(url.slice(comma + 1), type === 'image/jpg' ? 'image/jpeg' : type || likelyType);
}

/** The bytes outrank the label: OpenAI forgives a PNG that is called a JPEG, and Anthropic does not. */
function inline(data: string, labelled: string): Media {
  const type = SIGNATURES.find(([signature]) => signature.test(data))?.[1] ?? labelled;
  return { kind: 'media', type, data };
}

const typeByName = (name: string) =>
  TYPES_BY_EXTENSION.get(name.slice(name.lastIndexOf('.') + 1).toLowerCase());

/** Names a kind of media that a target cannot take. */
export const describe = ({ type, url }: Media): string =>
  `${url ? 'a link to' : 'a file of type'} ${quoted(type)}`;
