const CODE_INDENT = 4;
const MIN_FENCE = 3;
const OPENING_QUOTES = `'‘“«„「『`;
const SENTENCE_ENDS = '.!?。！？';

/** Follows Markdown as it arrives in pieces, to tell whether what comes next is quoted. */
export class Quoting {
  /** The marks that opened the code block, or the code span on this line. */
  private fence = '';
  private span = '';
  private isFenceOnLine = false;
  /** The backticks or tildes that were read last. The next piece may add to them. */
  private marks = '';
  private indent = 0;
  private isBlockQuote = false;
  private isInString = false;
  /** The line's last character that is not white space. */
  private last = '';

  read(text: string): void {
    for (let at = 0; at < text.length; at++) {
      const character = text[at] as string;
      if (this.marks !== '' && character !== this.marks[0]) this.endMarks();
      if (character === '`' || character === '~') this.marks += character;
      else if (character === '\n') this.endLine();
      else if (character > ' ') this.readPrintable(character);
      else if (this.last === '') this.indent += character === '\t' ? CODE_INDENT : 1;
    }
  }

  /** Where the next character stands: in a quotation, at the start of a line or a sentence, or amid one. */
  place(): 'quoted' | 'apart' | 'amid' {
    if (this.marks !== '') this.endMarks();
    const { last } = this;
    if (this.fence || this.span || this.isBlockQuote || this.isInString || this.indent >= CODE_INDENT)
      return 'quoted';
    if (last === '' || SENTENCE_ENDS.includes(last)) return 'apart';
    return OPENING_QUOTES.includes(last) ? 'quoted' : 'amid';
  }

  private readPrintable(character: string): void {
    if (character === '>' && this.last === '') this.isBlockQuote = true;
    else if (character === '"' && this.last !== '\\') this.isInString = !this.isInString;
    this.last = character;
  }

  private endMarks(): void {
    const { marks, fence, span } = this;
    const startsLine = this.last === '';
    const isTicks = marks[0] === '`';
    if (fence) {
      if (marks.startsWith(fence) && (startsLine || this.isFenceOnLine)) this.fence = '';
    } else if (span) {
      if (marks === span) this.span = '';
    } else if (marks.length >= MIN_FENCE && (isTicks || startsLine)) {
      this.fence = marks;
      this.isFenceOnLine = true;
    } else if (isTicks) {
      this.span = marks;
    }
    this.last = marks[0] as string;
    this.marks = '';
  }

  private endLine(): void {
    this.span = this.last = '';
    this.isFenceOnLine = this.isBlockQuote = this.isInString = false;
    this.indent = 0;
  }
}
