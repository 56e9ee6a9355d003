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

  /**
   * The text fields as they would be sent for `body`. Unlike those of `asBody`, each is whole, and holds every
   * part of its name. A `prompt` counts even if it came as a file, since a server may read it all the same.
   */
  texts(body: Body): Record<string, string> {
    const texts: Record<string, string> = Object.create(null);
    for (const { name, bytes } of this.parts) {
      if (typeof this.fields[name] !== 'string' && name !== 'prompt') continue;
      const text = bytes.toString('utf8', bytes.indexOf('\r\n\r\n') + 4, bytes.length - 2);
      if (body.get(name) !== this.fields[name]) texts[name] = String(body.get(name));
      else texts[name] = name in texts ? `${texts[name]}\n${text}` : text;
    }
    return texts;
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
