/** Models write this tag by their training. They write the others mostly because a prompt asks them to. */
export const THINK_TAG = '<think>';
export const THOUGHT_TAGS = [THINK_TAG, '<thinking>', '<thought>', '<reasoning>'];
const MAX_LEADING_SPACE = 256;

/** How much of the end of `text` could be the start of `tag`. */
export function partialTagLength(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}

export interface Split {
  thoughts: string;
  content: string;
}

/**
 * Parts inline thoughts from the answer, wherever the text is cut into pieces. Only a tag that opens
 * the text counts: one further on is part of what the model is saying.
 */
export class ThoughtSplitter {
  /** Empty unless the text opened with thoughts. */
  closingTag = '';
  private phase: 'start' | 'thinking' | 'after' | 'answer' = 'start';
  private held = '';

  constructor(private readonly tags: readonly string[] = THOUGHT_TAGS) {}

  /** Any thoughts are over, so the rest of the text would pass as it is. */
  get isInAnswer(): boolean {
    return this.phase === 'answer';
  }

  push(piece: string, isLast = false): Split {
    let text = this.held + piece;
    let thoughts = '';
    this.held = '';
    if (this.phase === 'start') {
      const start = text.trimStart();
      const tag = this.tags.find((tag) => start.startsWith(tag));
      const undecided = text.length < MAX_LEADING_SPACE && this.tags.some((tag) => tag.startsWith(start));
      if (!tag && undecided && !isLast) {
        this.held = text;
        return { thoughts, content: '' };
      }
      this.phase = tag ? 'thinking' : 'answer';
      if (tag) [this.closingTag, text] = [`</${tag.slice(1)}`, start.slice(tag.length)];
    }
    if (this.phase === 'thinking') {
      const end = text.indexOf(this.closingTag);
      if (end < 0) {
        const sure = isLast ? text.length : text.length - partialTagLength(text, this.closingTag);
        this.held = text.slice(sure);
        return { thoughts: text.slice(0, sure), content: '' };
      }
      thoughts = text.slice(0, end);
      text = text.slice(end + this.closingTag.length);
      this.phase = 'after';
    }
    if (this.phase === 'after') {
      text = text.trimStart();
      if (text) this.phase = 'answer';
    }
    return { thoughts, content: text };
  }
}

export const splitThoughts = (text: string): Split => new ThoughtSplitter().push(text, true);

/** The tag that would end a text's thoughts, if it stops amid them; else empty. */
export function missingClosingTag(text: string): string {
  const splitter = new ThoughtSplitter();
  splitter.push(text);
  return text.includes(splitter.closingTag) ? '' : splitter.closingTag;
}
