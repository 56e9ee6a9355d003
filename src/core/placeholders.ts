// A request with placeholders for its images, for a target that cannot take them.
import { editPrompt, promptOf } from './endpoint.js';
import type { Body } from './json/body.js';
import { BadRequest } from './json/bytes.js';
import type { PolicyContext } from './policy.js';
import { type Part, type Turn, textPart } from './prompt.js';
import type { Target } from './route.js';

const PLACEHOLDER = '[An image was here. It has been left out, and you cannot see it.]';

/** Once a target has had placeholders, it gets them for the rest of the request. */
export const getsPlaceholders = ({ attempts }: PolicyContext, target: Target): boolean =>
  attempts.some((attempt) => attempt.target === target && attempt.rescue === 'image_placeholders');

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
