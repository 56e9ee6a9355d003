import { Body } from './json/body.js';
import { BadRequest } from './json/bytes.js';
import type { JsonObject } from './json/value.js';

const FORM = '(form)';

export interface FormPart {
  readonly name: string;
  /** From its delimiter up to the next. */
  readonly bytes: Buffer;
}

/** A multipart request, kept as the bytes that came. Policies see its text fields as a `Body`. */
export class Form {
  constructor(
    readonly type: string,
    private readonly delimiter: string,
    private readonly fields: JsonObject,
    private readonly preamble: Buffer,
    private readonly parts: readonly FormPart[],
    private readonly closing: Buffer,
  ) {}

  static in(body: Body): Form | undefined {
    const form = body.get(FORM);
    return form instanceof Form ? form : undefined;
  }

  asBody(): Body {
    return Body.lazy({ ...this.fields, [FORM]: this });
  }

  /** Its bytes, with the fields that `body` has changed, dropped or added. No file is copied. */
  packets(body: Body): Buffer[] {
    const names = new Set([...Object.keys(this.fields), ...body.names()]);
    const edited = new Set(
      [...names].filter((name) => name !== FORM && body.get(name) !== this.fields[name]),
    );
    const unwritten = new Set(edited);
    const write = (name: string) => (unwritten.delete(name) ? this.field(name, body.get(name)) : []);
    const parts = this.parts.flatMap(({ name, bytes }) => (edited.has(name) ? write(name) : bytes));
    const packets = [this.preamble, ...parts, ...[...unwritten].flatMap(write), this.closing];
    return packets.filter(({ length }) => length > 0);
  }

  /** Its files are no part of the request's text. */
  toJSON(): null {
    return null;
  }

  private field(name: string, value: unknown): Buffer[] {
    if (value === undefined) return [];
    if (Array.isArray(value)) return value.flatMap((item) => this.field(`${name}[]`, item));
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text.includes(this.delimiter)) throw new BadRequest(`"${name}" holds the form's boundary.`);
    return [
      Buffer.from(`${this.delimiter}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${text}\r\n`),
    ];
  }
}
