// What a translation does with each word of a caller's dialect. Nothing is dropped unsaid: content that is not listed
// needs a target of its own dialect, and a top-level field that is not listed is left out and named.
import { type Body, isObject, type JsonObject, type Prompt } from '../../../src/core/index.js';
import { quoted } from './checks.js';

const MAX_NAME = 64;

/** Only a target of the caller's own dialect can honour this. */
export interface Need {
  /** What it is, in a few words for an error. */
  readonly what: string;
  /** For a field: whether this value has the need. By default, any value that is set has it. */
  when?(value: unknown): boolean;
  /** The fate of the field's other values. By default they are carried. */
  readonly otherwise?: 'left-out';
}

/** A word is `carried` if the prompt holds it or the proxy itself acts on it, as it does on `stream`. */
export type Fate = 'carried' | 'left-out' | Need;

/** The fates of one kind of word, such as a request's fields or the types of its blocks. */
export type Fates = ReadonlyMap<unknown, Fate>;

interface Lists {
  /** Words with white space between them. */
  readonly carried: string;
  readonly leftOut?: string;
  readonly needs?: Readonly<Record<string, string | Need>>;
}

export function fates({ carried, leftOut = '', needs = {} }: Lists): Fates {
  const each = (words: string, fate: Fate) =>
    (words.match(/\S+/g) ?? []).map((word) => [word, fate] as const);
  return new Map<unknown, Fate>([
    ...each(carried, 'carried'),
    ...each(leftOut, 'left-out'),
    ...Object.entries(needs).map(
      ([word, need]) => [word, typeof need === 'string' ? { what: need } : need] as const,
    ),
  ]);
}

/** Clients send `false`, `0` and empty lists for what they do not ask for. */
const isSet = (value: unknown): boolean =>
  isObject(value) || Array.isArray(value) ? Object.keys(value).length > 0 : Boolean(value);

/** Gathers what a translation of one request would lose, as its dialect's reader goes through it. */
export class Losses {
  private readonly needs = new Set<string>();
  private readonly leftOut = new Set<string>();

  /** Starts with the request's top-level fields. */
  constructor(body: Body, fields: Fates) {
    for (const name of body.names()) {
      const fate = fields.get(name);
      if (fate !== 'carried') this.noteField(name, body.get(name), fate);
    }
  }

  /** Notes the members of an object of settings, as the constructor does the top-level fields. */
  noteFields(settings: JsonObject, fields: Fates): void {
    for (const [name, value] of Object.entries(settings)) {
      const fate = fields.get(name);
      if (fate !== 'carried') this.noteField(name, value, fate);
    }
  }

  /** Whether content of this type is carried. If it is not, the loss is noted. */
  carries(types: Fates, type: unknown, noun = 'content of type'): boolean {
    const fate = types.get(type);
    if (fate === 'left-out') this.leaveOut(String(type));
    else if (fate !== 'carried') this.need(fate?.what ?? `${noun} ${quoted(type)}`);
    return fate === 'carried';
  }

  need(what: string): undefined {
    this.needs.add(what);
  }

  leaveOut(name: string): void {
    this.leftOut.add(name.slice(0, MAX_NAME));
  }

  listed(): Pick<Prompt, 'needs' | 'leftOut'> {
    return { needs: [...this.needs], leftOut: [...this.leftOut] };
  }

  private noteField(name: string, value: unknown, fate: Exclude<Fate, 'carried'> | undefined): void {
    if (value == null) return;
    if (fate === undefined) this.leaveOut(name);
    else if (fate !== 'left-out' && (fate.when ?? isSet)(value)) this.need(fate.what);
    else if ((fate === 'left-out' || fate.otherwise) && isSet(value)) this.leaveOut(name);
  }
}
