import { quoted } from './checks.js';

/** Stands in for the result of a call that a history never answers. */
export const NO_RESULT_TEXT = '(no result was given)';

/** Introduces, as the user's words, a result whose call is not in the history. */
export const strayResultHeading = (id: unknown): string => `Result of tool call ${quoted(id)}:`;

/** Pairs tool calls with their results. Some servers repeat an id, so calls that share one are answered in order. */
export class OpenCalls<T> {
  private readonly byId = new Map<unknown, { calls: T[]; answered: number }>();

  add(id: unknown, call: T): void {
    const known = this.byId.get(id);
    if (known) known.calls.push(call);
    else this.byId.set(id, { calls: [call], answered: 0 });
  }

  /** The call that a result with this id answers, if one is still open. */
  answer(id: unknown): T | undefined {
    const known = this.byId.get(id);
    return known?.calls[known.answered++];
  }

  /** Forgets every call, and returns those that got no result. */
  close(): T[] {
    if (this.byId.size === 0) return [];
    const unanswered = [...this.byId.values()].flatMap(({ calls, answered }) => calls.slice(answered));
    this.byId.clear();
    return unanswered;
  }
}
