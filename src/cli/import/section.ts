import { isMapping } from '../../config/tree.js';
import type { Note } from './notes.js';

export type Fields = Record<string, unknown>;

const VARIABLE = /^os\.environ\/([A-Za-z_]\w*)$/;

/** A value in our spelling: `os.environ/NAME` is `${NAME}`. */
export function respelt(value: unknown): unknown {
  if (typeof value === 'string') return value.trim().replaceAll('${', '$$${').replace(VARIABLE, '$${$1}');
  if (Array.isArray(value)) return value.map(respelt);
  return isMapping(value)
    ? Object.fromEntries(Object.entries(value).map(([name, member]) => [name, respelt(member)]))
    : value;
}

export const isVariable = (value: unknown): boolean => /^\$\{\w+\}$/.test(String(value));

/** One mapping of LiteLLM's config. Whatever is not taken from it is left over, so nothing is dropped unsaid. */
export class Section {
  private readonly fields = new Map<string, unknown>();
  private readonly children: Section[] = [];

  constructor(
    readonly path: string,
    value: unknown,
    private readonly notes: Note[],
  ) {
    this.fillFrom(value);
    if (value != null && !isMapping(value)) notes.push({ place: path, advice: 'It is not a mapping.' });
  }

  /** The fields that are left, other than empty lists. */
  get names(): string[] {
    return [...this.fields]
      .filter(([, field]) => !Array.isArray(field) || field.length > 0)
      .map(([name]) => name);
  }

  has(name: string): boolean {
    return this.fields.has(name);
  }

  /** Adds the fields of a mapping that are not set here. */
  fillFrom(value: unknown): void {
    for (const [name, field] of Object.entries(isMapping(value) ? value : {}))
      if (field !== null && field !== '' && !this.has(name)) this.fields.set(name, field);
  }

  /** The first of these that is set. */
  take(...names: string[]): unknown {
    const value = names.map((name) => this.fields.get(name)).find((field) => field !== undefined);
    for (const name of names) this.fields.delete(name);
    return value;
  }

  text(...names: string[]): string | undefined {
    const value = this.take(...names);
    return value === undefined ? undefined : String(respelt(value));
  }

  /** One that is given by a variable is left over, since our unit or our count may differ. */
  number(...names: string[]): number | undefined {
    const name = names.find((name) => Number(this.fields.get(name)) >= 0);
    return name === undefined ? undefined : Number(this.take(name, ...names));
  }

  /** LiteLLM's YAML also reads `yes` and `on` as true. Anything else, such as a variable, is left over. */
  flag(name: string): boolean | undefined {
    const [written, yes] = /^(?:(true|yes|on)|false|no|off)$/i.exec(String(this.fields.get(name))) ?? [];
    if (!written) return undefined;
    this.fields.delete(name);
    return yes !== undefined;
  }

  list(name: string): unknown[] {
    return [this.take(name) ?? []].flat();
  }

  section(name: string): Section {
    return this.child(this.placeOf(name), this.take(name));
  }

  sections(name: string): Section[] {
    return this.list(name).map((value, index) => this.child(`${this.placeOf(name)}[${index}]`, value));
  }

  /** A note is major unless it says otherwise. */
  note(name: string, said: string | Omit<Note, 'place'>): void {
    this.notes.push({ place: this.placeOf(name), ...(typeof said === 'string' ? { advice: said } : said) });
  }

  noteSecrets(values: readonly unknown[]): void {
    if (values.every((value) => !value || String(value).startsWith('${'))) return;
    const advice = 'A secret is written out, and was copied as it is. Move it to `.env`.';
    this.note('api_key', { advice, isMinor: true });
  }

  /** Reports what is left here and below. */
  finish(adviceFor: (name: string) => Omit<Note, 'place'>): void {
    for (const name of this.names) this.note(name, adviceFor(name));
    for (const child of this.children) child.finish(adviceFor);
  }

  /** Leaves nothing over. */
  discard(): void {
    this.fields.clear();
    this.children.length = 0;
  }

  private child(path: string, value: unknown): Section {
    const child = new Section(path, value, this.notes);
    this.children.push(child);
    return child;
  }

  private placeOf(name: string): string {
    return [this.path, name].filter(Boolean).join('.');
  }
}

export const seconds = (count: number | undefined): string | undefined => (count ? `${count}s` : undefined);

/** Without the members that are unset. Undefined if that is all of them. */
export function compact(fields: Fields): Fields | undefined {
  const set = Object.entries(fields).filter(([, value]) => value !== undefined);
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}
