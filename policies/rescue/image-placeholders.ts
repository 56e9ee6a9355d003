import {
  type Attempt,
  again,
  attemptsOn,
  BadRequest,
  type Body,
  type Editor,
  editPrompt,
  type Part,
  type PolicyContext,
  promptOf,
  type Recovery,
  type Target,
  type Turn,
  textPart,
} from '../../src/core/index.js';
import { withinReach } from '../routing/fall-back.js';

const PLACEHOLDER = '[An image was here. It has been left out, and you cannot see it.]';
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

/** Once a target has had placeholders, it gets them for the rest of the request. */
export const getsPlaceholders = ({ attempts }: PolicyContext, target: Target): boolean =>
  attempts.some((attempt) => attempt.target === target && attempt.rescue === REVISION.rescue);

/** Servers refuse an image in too many ways to list, and asking again without it tells whether it was the cause. */
const mayRefuseImages = ({ result }: Attempt) =>
  result === 'bad_request' || result === 'unsupported_parameter' || result === 'payload_too_large';

/** The body with a placeholder for each image. Undefined unless the caller sent images, and all in earlier turns. */
export function withPlaceholders({ call }: PolicyContext, body: Body): Body | undefined {
  if (!call.body.mayInclude('image')) return undefined;
  try {
    if (!hasOnlyEarlierImages(promptOf(call.endpoint, call.body).turns)) return undefined;
    return editPrompt(call.endpoint, body, (prompt) => ({ ...prompt, turns: prompt.turns.map(replaceIn) }));
  } catch (error) {
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}

function hasOnlyEarlierImages(turns: readonly Turn[]): boolean {
  const asked = turns.findLastIndex(({ role }) => role === 'user' || role === 'tool');
  const answered = turns.findLastIndex(({ role }, at) => role === 'assistant' && at < asked);
  const shown = turns.findLastIndex(({ parts }) => parts.some(holdsImage));
  return shown >= 0 && shown <= answered;
}

const isImage = (part: Part) => part.kind === 'media' && part.type.startsWith('image/');
const holdsImage = (part: Part) => (part.kind === 'tool-result' ? part.parts.some(isImage) : isImage(part));

function replaceIn(turn: Turn): Turn {
  if (!turn.parts.some(holdsImage)) return turn;
  const replace = <Given extends Part>(part: Given) =>
    isImage(part) ? { ...textPart(PLACEHOLDER), cache: part.cache } : part;
  const parts = turn.parts.map((part) =>
    part.kind === 'tool-result' && holdsImage(part)
      ? { ...part, native: undefined, parts: part.parts.map(replace) }
      : replace(part),
  );
  return { ...turn, native: undefined, parts };
}
