import type { Reason } from '../../../src/core/index.js';
import { type Evidence, plainCode } from '../evidence.js';

/** The signs by which an error is recognised. It needs to show only one of them. */
export interface Signs {
  /** Values of a structured field such as `code` or `type`. */
  readonly codes?: readonly string[];
  /** Phrases in the error's message. Words that it repeats from the request do not count. */
  readonly says?: RegExp | readonly RegExp[];
  readonly statuses?: readonly number[];
}

/** Gives `reason` to an error that shows one of the rule's signs. */
export interface Rule extends Signs {
  readonly reason: Reason;
  /** The model's output was at fault, and not the server. */
  readonly isModelsOwn?: true;
  /** The error is about the account, whatever the request holds. */
  readonly isOfAccount?: true;
  /** The error must also show one of the signs in `given`, and none of those in `unless`. */
  readonly given?: Signs;
  readonly unless?: Signs;
}

export const codes = (list: TemplateStringsArray): string[] =>
  list.join('').trim().split(/\s+/).map(plainCode);

export function shows(evidence: Evidence, { codes, says = [], statuses }: Signs): boolean {
  return Boolean(
    statuses?.includes(evidence.status) ||
      codes?.some((code) => evidence.codes.has(code)) ||
      [says].flat().some(evidence.find),
  );
}

export function fits(evidence: Evidence, rule: Rule): boolean {
  const { given, unless } = rule;
  return (!given || shows(evidence, given)) && shows(evidence, rule) && !(unless && shows(evidence, unless));
}
