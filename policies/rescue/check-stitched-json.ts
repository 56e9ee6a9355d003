import {
  type GiveUp,
  type Policy,
  type PolicyContext,
  parseJson,
  promptOf,
  splitThoughts,
} from '../../src/core/index.js';

const MESSAGE = 'The answer was cut and continued, and its parts do not join into valid JSON.';

/** A caller who asked for JSON must not get a seam in the middle of it. */
export const checkStitchedJson: Policy = {
  atFinish: refuseIfBroken,
  // Reached when a further leg finds no target, and what there is would be delivered.
  choose: (context) => (context.answer?.finish ? refuseIfBroken(context) : undefined),
};

function refuseIfBroken({ call, answer, serving }: PolicyContext): GiveUp | undefined {
  if (!answer || !serving || serving.leg === 0 || answer.toolCalls.length > 0) return undefined;
  if (!promptOf(call.endpoint, call.body).options.format) return undefined;
  if (parseJson(splitThoughts(answer.text).content) !== undefined) return undefined;
  return {
    kind: 'give-up',
    error: { status: 502, code: 'invalid_stitched_json', message: MESSAGE, final: true },
  };
}
