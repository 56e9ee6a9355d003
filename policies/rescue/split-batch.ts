import {
  type Decision,
  type Failure,
  isObject,
  type JsonObject,
  type Policy,
  type SubrequestResult,
  usageOf,
} from '../../src/core/index.js';

const TOO_MANY =
  /batch|too (?:many|long|large|big)|at most|(?:more|larger|greater|less) than|exceed|max(?:imum)?\b|per request|or (?:less|fewer)|length|limit/i;

/** Halves a batch of embedding inputs that is refused for its size, and joins the results in order. */
export const splitBatch: Policy = {
  onFailure({ body }, _attempt, failure) {
    const input = body.get('input');
    // A list of numbers is one input, already in tokens.
    if (!Array.isArray(input) || input.length < 2 || typeof input[0] === 'number') return undefined;
    if (!isAboutSize(failure)) return undefined;
    const middle = Math.ceil(input.length / 2);
    const halves = [input.slice(0, middle), input.slice(middle)];
    return { kind: 'consult', bodies: halves.map((half) => body.with({ input: half })), next: rejoin };
  },
};

function isAboutSize({ reason, message }: Failure): boolean {
  if (reason === 'bad_request') return TOO_MANY.test(message);
  return reason === 'payload_too_large' || reason === 'context_overflow';
}

function rejoin(results: readonly SubrequestResult[]): Decision {
  const answers: JsonObject[] = [];
  for (const result of results) {
    if ('refusal' in result) return { kind: 'give-up', refusal: result.refusal };
    answers.push(result.answer);
  }
  const inOrder = ({ data }: JsonObject) =>
    (data as unknown[]).filter(isObject).sort((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0));
  const data = answers.flatMap(inOrder).map((item, index) => ({ ...item, index }));
  const tokens = answers.reduce((sum, { usage }) => sum + (usageOf(usage)?.prompt ?? 0), 0);
  const usage = { prompt_tokens: tokens, total_tokens: tokens };
  return { kind: 'deliver', json: JSON.stringify({ ...answers[0], data, usage }) };
}
