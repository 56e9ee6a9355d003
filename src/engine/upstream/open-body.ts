import {
  type Call,
  EventSplitter,
  type HeaderMap,
  headerOf,
  type Limits,
  type ReplyReader,
  THINK_TAG,
  THOUGHT_TAGS,
} from '../../core/index.js';
import { withInlineThoughts } from './inline-thoughts.js';
import { RawBody } from './raw-body.js';
import type { OnFrame, ReplyBody } from './reply-body.js';
import { ReplyParser } from './reply-parser.js';
import type { RequestWriter } from './request-writer.js';

/** A file may be kept elsewhere, or be unchanged, and such a redirect is for the caller to act on. */
export const isErrorStatus = (status: number, { endpoint }: Call): boolean =>
  status >= (endpoint.kind === 'account' ? 400 : 300);

/** Chooses how the body of a successful response is read. */
export function openBody(
  call: Call,
  { dialect, upstream, isRelayed }: RequestWriter,
  reader: ReplyReader,
  headers: HeaderMap,
  limits: Limits,
  onFrame: OnFrame,
): ReplyBody {
  if (reader.raw) {
    const type = headerOf(headers, 'content-type') ?? '';
    return new RawBody(onFrame, reader.raw, type, call.stream, limits.maxReply);
  }
  const movesThoughts = call.route.reasoning === 'field' && call.endpoint.kind === 'conversation';
  // The tag is part of the text where the model is prefilled, or is known not to reason and so was asked to write it.
  const mayThinkInline =
    !isRelayed && !upstream.isPrefill && upstream.target.profile.abilities.reasoning !== false;
  const tags = movesThoughts ? THOUGHT_TAGS : mayThinkInline ? [THINK_TAG] : undefined;
  return new ReplyParser(
    onFrame,
    tags ? withInlineThoughts(reader, tags) : reader,
    upstream.target.provider.host.splitter?.(dialect) ?? new EventSplitter(),
    limits,
    isRelayed && !movesThoughts,
    upstream.stream,
  );
}
