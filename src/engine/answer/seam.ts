import { missingClosingTag, openFence, splitThoughts } from '../../core/index.js';
import { Lookahead, SPACE, type Waiting } from './lookahead.js';
import { gapAfter, isCodeAfter, mayBeText, readFence, readThoughts, type Thoughts } from './openers.js';
import { Repeats } from './repeats.js';
import { guessIndent, guessSpace } from './spacing.js';

const MAX_WORD = 24;
const IN_WORD = /[\p{Ll}\p{Lu}\d#*`=+.-]/u;
const MAX_CLOSING_FENCE = 16;

/**
 * Joins a later leg's text to the answer so far. The leg's opening is held back until it is clear what
 * in it is new, and the rest passes as it comes.
 */
export class Seam {
  /** The leg began by saying the end of the answer again. */
  repeatedQuote = false;
  /** Nothing showed what white space belongs between the two. */
  wasGuessed = false;

  /** The answer so far without its inline thoughts, or those if it was cut amid them. */
  private readonly said: string;
  private readonly owedTag: string;
  private readonly repeats: Repeats;
  private reply = new Lookahead();
  private joining: Waiting<string> | undefined;
  /** Where the model wrapped its text in a code block, what may turn out to be the fence that closes it. */
  private closingFence: string | undefined;

  constructor(
    private readonly before: string,
    private readonly mode: 'append' | 'redo',
    private readonly quote: string | undefined,
  ) {
    const { thoughts, content } = splitThoughts(before);
    this.owedTag = missingClosingTag(before);
    this.said = this.owedTag ? thoughts : content;
    this.repeats = new Repeats(this.said, mode === 'redo', quote);
    this.joining = this.join();
  }

  /** Returns the text that is now known to be new. */
  push(piece: string, isLast = false): string {
    if (!this.joining) return this.unwrapped(piece, isLast);
    this.reply.add(piece, isLast);
    const { done, value } = this.joining.next();
    if (!done) return '';
    this.joining = undefined;
    this.reply = new Lookahead();
    return this.unwrapped(value, isLast);
  }

  /** What is new in the reply so far, once that can be told. */
  private *join(): Waiting<string> {
    const { reply, said } = this;
    const thoughts = yield* readThoughts(reply);
    const blank = thoughts ? yield* gapAfter(reply, thoughts, said) : '';
    const start = (thoughts?.end ?? 0) + blank.length;
    const rest = yield* this.afterRepeat(start, false);
    if (rest !== undefined) return rest;
    if (thoughts && this.owedTag) return this.completed(thoughts);
    if (thoughts && mayBeText(thoughts, said)) return yield* this.spaced(0, '');

    const fence = this.mode === 'append' ? yield* readFence(reply, start, said) : undefined;
    if (fence) {
      if (fence.wraps) this.closingFence = '';
      const code = yield* this.afterRepeat(fence.end, true);
      if (code !== undefined) return code;
      const isAtLineStart = /\n[ \t]*$/.test(said.slice(-MAX_WORD) + (yield* reply.run(start, SPACE)));
      if (!fence.isBare || (yield* isCodeAfter(reply, fence, isAtLineStart)))
        return yield* this.spaced(fence.end, '\n');
    }
    return yield* this.spaced(start, blank);
  }

  /** The text after a repeat, less the white space that the caller has had. Undefined if there is no repeat. */
  private *afterRepeat(from: number, reopensFence: boolean): Waiting<string | undefined> {
    const { reply, before } = this;
    const space = yield* reply.run(from, SPACE);
    const ellipsis = (yield* reply.has('...', from)) ? 3 : (yield* reply.has('…', from)) ? 1 : 0;
    const opening = { space, reopensFence };
    let repeat = yield* this.repeats.find(reply, from, opening);
    if (ellipsis) repeat ??= yield* this.repeats.find(reply, from + ellipsis, opening);
    if (!repeat) return undefined;
    if (!repeat.isComplete) return '';
    this.repeatedQuote = true;
    const sent = before.slice(before.trimEnd().length);
    const given = yield* reply.run(repeat.end, SPACE);
    let shared = 0;
    while (shared < sent.length && sent[shared] === given[shared]) shared++;
    const isNew = shared === sent.length || given.includes('\n', shared);
    return reply.slice(repeat.end + (isNew ? shared : given.length));
  }

  /** Thoughts that were cut are ended by the new ones. */
  private completed({ text, isClosed, end }: Thoughts): string {
    const rest = new Seam(this.said, this.mode, this.quote).push(text, true);
    return rest + (isClosed ? this.owedTag : '') + this.reply.slice(end);
  }

  /** A reply that goes straight on. `dropped` is the line break that went with its thoughts or its fence. */
  private *spaced(from: number, dropped: string): Waiting<string> {
    const { reply, said } = this;
    const space = yield* reply.run(from, SPACE);
    if ((yield* reply.at(from + space.length)) === undefined) return '';
    const endsInSpace = SPACE.test(said.slice(-1));
    if (this.mode === 'redo' || said === '') return reply.slice(from);
    if (space !== '') {
      const isIndentation = !endsInSpace && /^(?: {2,}|\t+)$/.test(space);
      return (isIndentation ? dropped : '') + reply.slice(from);
    }
    if (endsInSpace && !(said.endsWith('\n') && openFence(said))) return reply.slice(from);

    this.wasGuessed = true;
    const word = yield* reply.run(from, IN_WORD, MAX_WORD);
    const next = reply.slice(from, from + word.length + 1);
    if (endsInSpace) return guessIndent(said, next) + reply.slice(from);
    return guessSpace(said, next, dropped) + reply.slice(from);
  }

  private unwrapped(piece: string, isLast: boolean): string {
    if (this.closingFence === undefined) return piece;
    const text = this.closingFence + piece;
    this.closingFence = (/[\s`]*$/.exec(text.slice(-MAX_CLOSING_FENCE)) as RegExpExecArray)[0];
    const isText = isLast && !this.closingFence.includes('```');
    return isText ? text : text.slice(0, text.length - this.closingFence.length);
  }
}
