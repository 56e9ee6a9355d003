// What a model puts ahead of the text that it was asked for: thoughts, or a code fence.
import { Nesting, openFence, THOUGHT_TAGS } from '../../core/index.js';
import { type Lookahead, SPACE, type Waiting } from './lookahead.js';

const MAX_LINE = 200;
const MAX_OPENING = 64;
const IN_LINE = /[^\n]/;
const MARKDOWN = /^(?:md|markdown|mdx)$/;
const LIKE_CODE = /^\s+\S|[;{}=]|\w\(/;
const LIKE_PROSE = /^\s*$|^\p{Lu}\p{Ll}*[ ,.]/u;

export interface Thoughts {
  readonly tag: string;
  readonly text: string;
  readonly isClosed: boolean;
  readonly end: number;
}

export function* readThoughts(reply: Lookahead): Waiting<Thoughts | undefined> {
  const start = (yield* reply.run(0, SPACE)).length;
  for (const tag of THOUGHT_TAGS) {
    if (!(yield* reply.has(tag, start))) continue;
    const closingTag = tag.replace('<', '</');
    for (let end = start + tag.length; ; end++) {
      const isClosed = yield* reply.has(closingTag, end);
      if (!isClosed && (yield* reply.at(end)) !== undefined) continue;
      return {
        tag,
        text: reply.slice(start + tag.length, end),
        isClosed,
        end: isClosed ? end + closingTag.length : end,
      };
    }
  }
  return undefined;
}

/** The white space that only parts thoughts from text: a blank line, or what the answer cannot want. */
export function* gapAfter(reply: Lookahead, { end }: Thoughts, before: string): Waiting<string> {
  const space = yield* reply.run(end, SPACE);
  if (space.startsWith('\n\n')) return '\n\n';
  if (space === '\n ') return '\n';
  if (space !== '\n' && space !== ' ') return '';
  const isNeedless =
    /\S $/.test(before.slice(-2)) || (yield* reply.has(before.slice(0, MAX_OPENING), end + 1));
  return isNeedless ? space : '';
}

/** An answer may have such an element of its own, above all where it is markup. */
export function mayBeText({ tag }: Thoughts, before: string): boolean {
  const last = before.trimEnd().at(-1) ?? '';
  if (before.includes(tag)) return true;
  if (tag === '<reasoning>') return before.endsWith('\n') || !/[\p{L},]/u.test(last);
  return tag !== '<think>' && last === '>';
}

export interface NewFence {
  /** Where its code begins. */
  readonly end: number;
  /** It wraps the rest of an answer that was in no code block, so its closing fence must go too. */
  readonly wraps: boolean;
  /** It may instead be the fence that closes the answer's block. */
  readonly isBare: boolean;
}

/** A fence at `from` that may open again what the answer is in the middle of. */
export function* readFence(reply: Lookahead, from: number, before: string): Waiting<NewFence | undefined> {
  const start = from + (yield* reply.run(from, SPACE)).length;
  const first = yield* reply.at(start);
  if (first !== '`' && first !== '~') return undefined;
  const open = openFence(before);
  if (!open && !isAmidJson(before)) return undefined;
  const marker = open?.marker ?? '```';
  if (!(yield* reply.has(marker, start))) return undefined;
  const info = yield* reply.run(start + marker.length, IN_LINE, MAX_LINE);
  const language = info.trim();
  const isNested = open && MARKDOWN.test(open.language) && language !== open.language;
  if (isNested || !/^[\w+#.-]*$/.test(language)) return undefined;
  return {
    end: start + marker.length + info.length + 1,
    wraps: !open,
    isBare: open !== undefined && language === '',
  };
}

/** Whether the line after a bare fence shows that it opened a block. In doubt it closed one, and stays. */
export function* isCodeAfter(reply: Lookahead, { end }: NewFence, isAtLineStart: boolean): Waiting<boolean> {
  const line = yield* reply.run(end, IN_LINE, MAX_LINE);
  if (line.trim() === '' || LIKE_PROSE.test(line)) return false;
  return !isAtLineStart || LIKE_CODE.test(line);
}

function isAmidJson(text: string): boolean {
  if (!/^\s*[{[]/.test(text)) return false;
  const nesting = new Nesting();
  nesting.read(text);
  return nesting.depth > 0;
}
