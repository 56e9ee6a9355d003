// This dialect's part in the plain form.
import { type Body, type Failure, memberOf, type PlainDialect } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';

function withoutOptionalFields(body: Body): Body {
  const mode = memberOf(memberOf(body.get('toolConfig'), 'functionCallingConfig'), 'mode');
  return mode === 'AUTO' ? body.with({ toolConfig: undefined }) : body;
}

export const refusesThinking = (failure: Failure): boolean => complaintOf(failure).includes('thinking');

export const plain: PlainDialect = {
  edits: { optional_fields: withoutOptionalFields },
  refusals: [[refusesThinking, 'effort']],
};
