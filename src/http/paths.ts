import type { ErrorResponse } from '../core/index.js';

// With no `/v1`, only the vendors' own names count: a browser's or a scanner's stray request must not reach a provider.
const API_PATH =
  /^\/(?:v1\/[^?]|(?:assistants|audio|batches|chat|chatkit|containers|conversations|evals|files|fine_tuning|messages|models|organizations?|realtime|responses|skills|threads|uploads|vector_stores|videos)(?:[/?]|$))/;
// The proxy lists its own routes and limits. It must not pass for a llama.cpp server either, which clients tell by `/props`.
const ABOUT_SERVER = /^(?:\/v1)?\/(?:models|limits|props)(?:[/?]|$)/;
const MAX_DECODINGS = 4;

export const BAD_PATH: ErrorResponse = {
  status: 400,
  code: 'bad_path',
  message:
    'The path must stay under the API root: no dot segments, empty segments, backslashes or bad escapes.',
};

/** Whether a request is for a provider's API, and not for one of the proxy's own pages. */
export function isForProvider(method: string, url: string): boolean {
  if (method === 'OPTIONS' || !API_PATH.test(url)) return false;
  return !(ABOUT_SERVER.test(url) && (method === 'GET' || method === 'HEAD'));
}

export function withoutQuery(url: string): string {
  const query = url.indexOf('?');
  return query < 0 ? url : url.slice(0, query);
}

export interface ApiPath {
  /** Under the API's root, as the caller spelt it. */
  readonly spelt: string;
  /** What the most lenient server would make of it. Every rule is judged on this. */
  readonly meant: string;
}

/** Undefined if any server might read it as leaving the API's root. */
export function apiPathOf(url: string): ApiPath | undefined {
  const spelt = withoutQuery(url).replace(/^\/v1(?=\/)|\/$/g, '');
  const decoded = decodedFully(spelt);
  if (decoded === undefined || /[\\?#\p{Cc}]/u.test(decoded)) return undefined;
  // Servlet containers drop what follows a semicolon, and some servers trim spaces.
  const segments = decoded.split('/').map((segment) => segment.replace(/;.*/s, '').trim());
  if (segments.length < 2 || segments.slice(1).some((segment) => /^[.\s]*$/.test(segment))) return undefined;
  // Where a provider's root is its whole server, these lead to the same API again.
  return { spelt, meant: segments.join('/').replace(/^(?:\/(?:v1|beta|openai))+(?=\/)/i, '') };
}

function decodedFully(path: string): string | undefined {
  let text = path;
  for (let round = 0; round < MAX_DECODINGS; round++) {
    try {
      text = decodeURIComponent(text).normalize('NFKC');
    } catch {
      return undefined;
    }
    if (!text.includes('%')) return text;
  }
  return undefined;
}
