// Workarounds for the fields of a history's messages. Its shape is left to the plain form.
import type { Workaround } from '../../../../src/core/index.js';
import { says, UNWANTED } from './complaints.js';
import {
  ECHOED_FIELDS,
  type Fix,
  fillReasoning,
  fixHistory,
  REASONING_FIELDS,
  signCalls,
  VENDOR_FIELDS,
  without,
  withoutNulls,
} from './history.js';

const FOREIGN_FIELDS = [...REASONING_FIELDS, ...VENDOR_FIELDS, ...ECHOED_FIELDS, 'provider_specific_fields'];
const SIGNED_FIELDS = ['reasoning_details', 'thinking_blocks', 'extra_content'];
const NAMES_FOREIGN_FIELD = new RegExp(`${FOREIGN_FIELDS.join('|')}|function_call|audio|\\Windex\\\\?['"]`);

export const missesThoughts = says(/reasoning_content/, /passed back|missing|required/);

const lasting = (name: string, answers: Workaround['answers'], ...fixes: Fix[]): Workaround => ({
  name,
  isLasting: true,
  answers,
  apply: (body) => fixHistory(body, fixes),
});

export const HISTORY_WORKAROUNDS: readonly Workaround[] = [
  {
    // This is not remembered, since the next conversation's signatures may be this model's own.
    ...lasting(
      'no-signatures',
      says(/signature|encrypted.content|reasoning.details/, /invalid|corrupt|not valid|verif|decrypt/),
      without(SIGNED_FIELDS),
    ),
    isLasting: false,
  },
  lasting('sign-calls', says(/thought.?signature/, /missing|required/), signCalls),
  lasting(
    'no-foreign-fields',
    says(UNWANTED, /message/, NAMES_FOREIGN_FIELD),
    without([...FOREIGN_FIELDS, 'index']),
    withoutNulls,
  ),
  lasting('fill-reasoning', missesThoughts, fillReasoning),
];
