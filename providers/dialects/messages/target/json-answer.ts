import { isObject, Nesting, parseJson } from '../../../../src/core/index.js';

/** Several times the longest answer that a model can give. */
const MAX_CHARACTERS = 4 * 1024 * 1024;

/** Takes the JSON out of an answer as it arrives, leaving any code fence or remark around it. */
export class JsonAnswer {
  private readonly nesting = new Nesting();
  private json = '';
  private ended = false;
  private spoilt = false;

  /** The part of this text that belongs to the JSON. */
  take(text: string): string {
    const start = this.json ? 0 : text.search(/[{[]/);
    if (start < 0) return '';
    const last = this.ended ? start - 1 : this.nesting.read(text, start, () => this.nesting.depth === 0);
    const end = this.ended || last >= 0 ? last + 1 : text.length;
    this.ended ||= last >= 0;
    const taken = text.slice(start, end);
    // After a second object, there is no telling which was the answer.
    this.spoilt ||= text.includes('{', end) || this.json.length > MAX_CHARACTERS;
    if (!this.spoilt) this.json += taken;
    return taken;
  }

  get isValid(): boolean {
    return !this.spoilt && isObject(parseJson(this.json));
  }
}
