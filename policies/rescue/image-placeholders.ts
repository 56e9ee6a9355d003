import { type Attempt, again, attemptsOn, type Editor, type Recovery } from '../../src/core/index.js';
import { getsPlaceholders, withPlaceholders } from '../../src/core/placeholders.js';
import { withinReach } from '../evidence/moving-on.js';

const LEFT_OUT = ['earlier images'];
const REVISION = { rescue: 'image_placeholders', leftOut: LEFT_OUT } as const;

/**
 * When nothing else can serve a request, asks a target that cannot take its images with placeholders for them. An
 * image that no model has answered yet may be what the caller is asking about, so it is never replaced.
 */
export const imagePlaceholders: Editor & Recovery = {
  onNoTarget(context, evaluate) {
    const { targets, now, call, body } = context;
    if (now >= call.deadline) return undefined;
    for (const { target, key, holds } of withinReach(context, targets.map(evaluate))) {
      if (getsPlaceholders(context, target)) continue;
      const last = attemptsOn(context, target).at(-1);
      const isRefused = last !== undefined && mayRefuseImages(last);
      const isSkipped =
        holds.some((hold) => hold.kind === 'out' && hold.takesPlaceholders) &&
        holds.filter(({ kind }) => kind !== 'demoted').length === 1;
      const edited = (isRefused || isSkipped) && withPlaceholders(context, body);
      if (edited)
        return { ...(last ? again(last) : { kind: 'try', target, key }), body: edited, revision: REVISION };
    }
    return undefined;
  },

  edit(context, target, body) {
    const edited = getsPlaceholders(context, target) && withPlaceholders(context, body);
    return edited ? { kind: 'revision', body: edited, leftOut: LEFT_OUT } : undefined;
  },
};

/** Servers refuse an image in too many ways to list, and asking again without it tells whether it was the cause. */
const mayRefuseImages = ({ result }: Attempt) =>
  result === 'bad_request' || result === 'unsupported_parameter' || result === 'payload_too_large';
