import { BadRequest, type Media } from '../../../src/core/index.js';
import { quoted } from './checks.js';

const TYPES_BY_EXTENSION = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['mp3', 'audio/mpeg'],
  ['wav', 'audio/wav'],
  ['mp4', 'video/mp4'],
  ['webm', 'video/webm'],
  ['pdf', 'application/pdf'],
  ['txt', 'text/plain'],
  ['md', 'text/markdown'],
  ['csv', 'text/csv'],
]);

/** How each format's first bytes look in base64. */
const MAGIC_NUMBERS: [RegExp, string][] = [
  [/^iVBORw0KGgo/, 'image/png'],
  [/^\/9j\//, 'image/jpeg'],
  [/^R0lGOD/, 'image/gif'],
  [/^UklGR.{6}XRUJQ/, 'image/webp'],
  [/^JVBERi/, 'application/pdf'],
];

/** The media at a link or in a data URL. Undefined for a data URL that is not in base64. */
export function mediaAt(url: string, likelyType: string, where: string): Media | undefined {
  if (!/^data:/i.test(url)) {
    if (!URL.canParse(url)) throw new BadRequest(`"${where}" must hold a URL.`);
    return { kind: 'media', type: typeByName(new URL(url).pathname) ?? likelyType, url };
  }
  const comma = url.indexOf(',');
  if (comma < 0) throw new BadRequest(`"${where}" holds a data URL with no data.`);
  const [type, ...options] = url.slice('data:'.length, comma).toLowerCase().split(';');
  if (!options.includes('base64')) return undefined;
  return inlineMedia(url.slice(comma + 1), type === 'image/jpg' ? 'image/jpeg' : type || likelyType);
}

/** The bytes outrank the label: OpenAI forgives a PNG that is called a JPEG, and Anthropic does not. */
export function inlineMedia(data: string, labelled: string): Media {
  const type = MAGIC_NUMBERS.find(([start]) => start.test(data))?.[1] ?? labelled;
  return { kind: 'media', type, data };
}

/** A file given by a URL or as bare base64. */
export function fileMedia(source: string, name: string | undefined, where: string): Media | undefined {
  const likelyType = typeByName(name ?? '') ?? 'application/octet-stream';
  const isUrl = /^(?:data|https?|gs):/i.test(source);
  const media = isUrl ? mediaAt(source, likelyType, where) : inlineMedia(source, likelyType);
  return media && { ...media, name };
}

export const urlOf = ({ type, url, data }: Media): string => url ?? `data:${type};base64,${data}`;

const typeByName = (name: string) =>
  TYPES_BY_EXTENSION.get(name.slice(name.lastIndexOf('.') + 1).toLowerCase());

/** Names a kind of media that a target cannot take. */
export const describe = ({ type, url }: Media): string =>
  `${url ? 'a link to' : 'a file of type'} ${quoted(type)}`;
