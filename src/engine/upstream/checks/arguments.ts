import { Nesting, parseJson } from '../../../core/index.js';

/** Longer arguments are checked only for their brackets and quotes, so that no more than this is kept. */
const MAX_PARSED = 1024 * 1024;

/** Follows the arguments of one tool call. */
export class ArgumentsCheck {
  private readonly nesting = new Nesting();
  private text: string | undefined = '';

  read(piece: string): void {
    this.nesting.read(piece);
    if (this.text !== undefined) this.text = this.text.length < MAX_PARSED ? this.text + piece : undefined;
  }

  get stopsShort(): boolean {
    return this.nesting.isOpen;
  }

  /** A tool that takes no arguments may get none at all. */
  get isJson(): boolean {
    const { text } = this;
    return text === undefined
      ? this.nesting.depth === 0
      : text.trim() === '' || parseJson(text) !== undefined;
  }
}
