// This dialect's part in the plain form.
import { type Body, type Failure, memberOf, type PlainDialect } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';

function withoutOptionalFields(body: Body): Body {
  const mode = memberOf(memberOf(body.get('toolConfig'), 'functionCallingConfig'), 'mode');
  return mode === 'AUTO' ? body.with({ toolConfig: undefined }) : body;
}

export const refusesThinking = (failure: Failure): boolean => complaintOf(failure).includes('thinking');

/** From 3.6 these fields are ignored, and later models may refuse them. A value out of range is another matter. */
function refusesSampling(failure: Failure): boolean {
  const complaint = complaintOf(failure);
  return (
    /temperature|top_?[pk]\b/.test(complaint) &&
    /not (?:supported|allowed|enabled)|unsupported|deprecated|no longer/.test(complaint)
  );
}

export const plain: PlainDialect = {
  edits: { optional_fields: withoutOptionalFields },
  refusals: [
    [refusesThinking, 'effort'],
    [refusesSampling, 'temperature', 'top_p', 'top_k'],
  ],
};
