import { partialTagLength } from '../../core/index.js';

const TOOL_TAG = '<tool_call>';
/** Half a surrogate pair, or what a server's decoder makes of the first bytes of a character. */
const HALF_CHARACTER = /(?:[\ud800-\udbff]|\ufffd+)$/;

/** Text that the model has said and the caller has not yet been given. */
export class UnsentText {
  text = '';
  private isInToolCall = false;

  constructor(private readonly watchesForToolCalls: boolean) {}

  /** Adds a piece, and takes out all that can be sent now. */
  pass(piece: string): string {
    this.text += piece;
    if (this.isInToolCall) return '';
    const { text } = this;
    const tag = this.watchesForToolCalls ? text.indexOf(TOOL_TAG) : -1;
    this.isInToolCall = tag >= 0;
    const partialTag = this.watchesForToolCalls ? partialTagLength(text, TOOL_TAG) : 0;
    const end = this.isInToolCall ? tag : text.length - (partialTag || halfCharacterLength(text));
    this.text = text.slice(end);
    return text.slice(0, end);
  }

  /** Takes out all of it. */
  take(): string {
    const { text } = this;
    this.text = '';
    this.isInToolCall = false;
    return text;
  }
}

/** The length of an unfinished character at the end of the text. */
export function halfCharacterLength(text: string): number {
  return HALF_CHARACTER.exec(text.slice(-3))?.[0].length ?? 0;
}
