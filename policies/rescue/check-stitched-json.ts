import {
  type GiveUp,
  type PolicyContext,
  parseJson,
  type Recovery,
  splitThoughts,
} from '../../src/core/index.js';
import { formatOf } from './ask-for-rest.js';
import { withinTimeLimit } from './schema/time-limit.js';
import { violations } from './schema/violations.js';

/** An answer that was asked for as JSON must be one document that fits its schema, however many legs wrote it. */
export const checkStitchedJson: Recovery = {
  atFinish: refuseIfBroken,
  // Reached when a further leg finds no target, and what there is would be delivered.
  onNoTarget: (context) => (context.answer?.finish ? refuseIfBroken(context) : undefined),
};

function refuseIfBroken(context: PolicyContext): GiveUp | undefined {
  const { answer, serving } = context;
  if (!answer || !serving || serving.leg === 0 || answer.toolCalls.length > 0) return undefined;
  const format = formatOf(context);
  if (!format) return undefined;
  const value = parseJson(splitThoughts(answer.text).content);
  if (value === undefined) return refusal('do not join into valid JSON');
  const found = format.schema && withinTimeLimit(() => violations(context, format.schema, value, 'answer'));
  return found ? refusal(`do not fit its schema: ${found}`) : undefined;
}

function refusal(flaw: string): GiveUp {
  const message = `The answer was cut and continued, and its parts ${flaw}.`;
  return { kind: 'give-up', error: { status: 502, code: 'invalid_stitched_json', message, final: true } };
}
