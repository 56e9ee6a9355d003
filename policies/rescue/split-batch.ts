import { endpointOf, type Failure, type JsonObject, type Recovery } from '../../src/core/index.js';

const TOO_MANY =
  /batch|too (?:many|long|large|big)|at most|(?:more|larger|greater|less) than|exceed|max(?:imum)?\b|per request|or (?:less|fewer)|length|limit/i;

/** Halves a batch of inputs that is refused for its size, or whose reply is too large, and joins the results in order. */
export const splitBatch: Recovery = {
  onFailure({ call, body }, _attempt, failure) {
    const { batch } = endpointOf(call, 'relay');
    const bodies = isAboutSize(failure) ? batch?.halve(body) : undefined;
    if (!batch || !bodies) return undefined;
    return {
      kind: 'subrequest',
      bodies,
      next(results) {
        const answers: JsonObject[] = [];
        for (const result of results) {
          if ('error' in result) return { decision: { kind: 'give-up', error: result.error } };
          answers.push(result.json);
        }
        return { decision: { kind: 'deliver', json: batch.join(answers) } };
      },
    };
  },
};

function isAboutSize({ reason, message }: Failure): boolean {
  if (reason === 'bad_request') return TOO_MANY.test(message);
  return reason === 'payload_too_large' || reason === 'reply_too_large' || reason === 'context_overflow';
}
