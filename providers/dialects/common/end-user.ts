import { isUtf8 } from 'node:buffer';
import { type Body, type HeaderMap, headerOf, isObject, parseJson } from '../../../src/core/index.js';

const MAX_CLAUDE_CODE_ID = 1024;
const OLDER_CLAUDE_CODE_ID = /^user_([0-9a-f]+)_account_([0-9a-f-]*)_session_/;

/** The person that a request is made for, by our header or by any dialect's own field. */
export function endUserOf(body: Body, headers: HeaderMap): unknown {
  const header = headerOf(headers, 'x-understudy-user');
  const named = header ? decoded(header) : body.get('safety_identifier') || body.get('user');
  if (named) return named;
  const metadata = body.get('metadata');
  return isObject(metadata) ? withoutSession(metadata.user_id) : undefined;
}

/** Node reads a header as Latin-1, which `fetch` sends. Most other clients send UTF-8. */
function decoded(header: string): string {
  const bytes = Buffer.from(header, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : header;
}

/** Claude Code packs a device, an account and a session into the id, which would make each session a new user. */
function withoutSession(id: unknown): unknown {
  if (typeof id !== 'string' || id.length > MAX_CLAUDE_CODE_ID) return id;
  const about = id.startsWith('{') && parseJson(id);
  if (isObject(about)) return about.account_uuid || about.device_id || id;
  const [, device, account] = OLDER_CLAUDE_CODE_ID.exec(id) ?? [];
  return account || device || id;
}
