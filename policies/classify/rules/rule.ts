import type { Reason } from '../../../src/core/index.js';
import { type Evidence, plainCode } from '../evidence.js';

/** Any one of these is enough. */
export interface Signs {
  /** Values of a structured field such as `code` or `type`. */
  readonly codes?: readonly string[];
  /** Words of the provider's own. */
  readonly says?: RegExp | readonly RegExp[];
  readonly statuses?: readonly number[];
}

/** One kind of message. */
export interface Rule extends Signs {
  readonly reason: Reason;
  /** The model's output was at fault, and not the server. */
  readonly isModelsOwn?: true;
  /** Signs that must be there too, and signs that must not. */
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
