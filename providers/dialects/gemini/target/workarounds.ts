import type { Body, Workaround } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';
import { UNSIGNED } from '../../common/signatures.js';
import { editModelParts, isCall, signedWith, thinkingIn, withConfig } from '../fields.js';
import { refusesThinking } from './plain.js';

/** Puts the stand-in on the first call of each step, and takes every other signature away. */
function unsigned(body: Body): Body | undefined {
  const edited = editModelParts(body, (parts) => {
    const first = parts.find(isCall);
    return parts.map((part) => signedWith(part, part === first ? UNSIGNED : undefined));
  });
  return edited === body ? undefined : edited;
}

function thinkingLow(body: Body): Body | undefined {
  const thinking = thinkingIn(body);
  if (!/^minimal$/i.test(String(thinking.thinkingLevel))) return undefined;
  return withConfig(body, { thinkingConfig: { ...thinking, thinkingLevel: 'LOW' } });
}

export const workarounds: readonly Workaround[] = [
  {
    name: 'unsigned-calls',
    isLasting: false,
    // A missing signature can also come as the finish reason of a 200.
    answers: (failure) =>
      failure.message.includes('MISSING_THOUGHT_SIGNATURE') || complaintOf(failure).includes('signature'),
    apply: unsigned,
  },
  {
    // With no level at all, a model that was asked to think least would think its default amount.
    name: 'low-thinking',
    isLasting: true,
    answers: refusesThinking,
    apply: thinkingLow,
  },
];
