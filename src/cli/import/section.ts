import { isMapping } from '../../config/tree.js';

/** Something that was not carried over, or not as it was, and what to do about it. */
export interface Loss {
  readonly place: string;
  readonly advice: string;
}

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
  private readonly fields: Map<string, unknown>;
  private readonly children: Section[] = [];

  constructor(
    readonly path: string,
    value: unknown,
    private readonly losses: Loss[],
  ) {
    const isEmpty = (field: unknown) =>
      field === null || field === '' || (Array.isArray(field) && field.length === 0);
    this.fields = new Map(
      Object.entries(isMapping(value) ? value : {}).filter(([, field]) => !isEmpty(field)),
    );
    if (value != null && !isMapping(value)) losses.push({ place: path, advice: 'It is not a mapping.' });
  }

  get names(): string[] {
    return [...this.fields.keys()];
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

  list(name: string): unknown[] {
    return [this.take(name) ?? []].flat();
  }

  section(name: string): Section {
    return this.child(this.placeOf(name), this.take(name));
  }

  sections(name: string): Section[] {
    return this.list(name).map((value, index) => this.child(`${this.placeOf(name)}[${index}]`, value));
  }

  lose(name: string, advice: string): void {
    this.losses.push({ place: this.placeOf(name), advice });
  }

  /** Reports what is left here and below. */
  finish(adviceFor: (name: string) => string): void {
    for (const name of this.names) this.lose(name, adviceFor(name));
    for (const child of this.children) child.finish(adviceFor);
  }

  /** Leaves nothing over. */
  discard(): void {
    this.fields.clear();
    this.children.length = 0;
  }

  private child(path: string, value: unknown): Section {
    const child = new Section(path, value, this.losses);
    this.children.push(child);
    return child;
  }

  private placeOf(name: string): string {
    return [this.path, name].filter(Boolean).join('.');
  }
}

export const seconds = (count: number | undefined): string | undefined => (count ? `${count}s` : undefined);

/** Without the members that are unset. Undefined if that is all of them. */
export function compact(fields: Record<string, unknown>): Record<string, unknown> | undefined {
  const set = Object.entries(fields).filter(([, value]) => value !== undefined);
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}
