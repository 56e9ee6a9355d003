/** What the reply to a later leg must show before its text is added to the answer so far. */
export interface Join {
  /**
   * How the model was asked for the rest: by a `prefill` of its own turn, or in words, to `restart` the reply or
   * to go on from a `quote`. A `rerun` is the caller's request as it was. An `open` join asked for no particular
   * text, so its reply has nothing to prove.
   */
  readonly way: 'prefill' | 'restart' | 'rerun' | 'quote' | 'open';
  /** The ends of the answer that the reply may begin with. The caller has had them, so they are dropped. */
  readonly repeats: readonly string[];
  /** A reply that begins with none of `repeats` fails. */
  readonly mustRepeat: boolean;
  /** What the reply must add: text or a tool call, a tool call at least, or nothing. */
  readonly mustAdd: 'output' | 'tool-call' | 'nothing';
  /** What the proxy wrote to the model, which must not reach the caller. */
  readonly instruction?: string;
  /** The tag that ends inline thoughts which were cut. It goes before the new text. */
  readonly closingTag?: string;
}

/** Takes any reply, and drops `said` if the model says it again. */
export function openJoin(said: string): Join {
  return { way: 'open', repeats: [said], mustRepeat: false, mustAdd: 'nothing' };
}

/** Repeats are compared without white space, since a model may wrap or indent the same words differently. */
export const withoutSpace = (text: string): string => text.replace(/\s+/g, '');
