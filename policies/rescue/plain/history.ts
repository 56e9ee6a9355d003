// Simplifications of a history. Every translation already makes turns alternate, and gives each call a result.
import {
  digest,
  GO_ON,
  type Part,
  type Prompt,
  partsOf,
  textPart,
  textTurn,
} from '../../../src/core/index.js';
import { mapParts, mapTurns, openingLength, type Simplify } from './edit.js';
import { hasText, isUsers, mapSteps, type Step, stepsOf } from './steps.js';

const PLAIN_ID = /^[a-zA-Z0-9]{9}$/;
const BROKEN_CHARACTER = /\p{Surrogate}|\0/gu;

export const withoutReasoning: Simplify = (prompt) =>
  mapParts(prompt, (part) => (part.kind === 'reasoning' ? [] : part));

export const withoutImageDetail: Simplify = (prompt) =>
  mapParts(prompt, (part) => (part.kind === 'media' && part.detail ? { ...part, detail: undefined } : part));

export const withWholeCharacters: Simplify = (prompt) =>
  mapParts(prompt, (part) =>
    part.kind === 'text' && part.text.search(BROKEN_CHARACTER) >= 0
      ? { ...part, text: part.text.replace(BROKEN_CHARACTER, '\ufffd') }
      : part,
  );

/** An id is hashed, so that it is the same in every turn. The caller never sees it: a new call has the model's id. */
export const withPlainIds: Simplify = (prompt) =>
  mapParts(prompt, (part) =>
    (part.kind === 'tool-call' || part.kind === 'tool-result') && !PLAIN_ID.test(part.id)
      ? { ...part, id: digest(part.id).slice(0, 9) }
      : part,
  );

export const errorsInWords: Simplify = (prompt) =>
  mapParts(prompt, (part) =>
    part.kind === 'tool-result' && part.isError
      ? { ...part, isError: false, parts: [textPart('The tool failed:'), ...part.parts] }
      : part,
  );

export const mediaAfterResults: Simplify = (prompt) =>
  mapTurns(prompt, (turn) => {
    const moved: Part[][] = [];
    const parts = turn.parts.map((part) => {
      if (part.kind !== 'tool-result' || !part.parts.some(({ kind }) => kind === 'media')) return part;
      moved.push([textPart(`Attachments of tool call ${part.id}:`), ...partsOf(part.parts, 'media')]);
      const note = textPart('(The attachments are in the next user message.)');
      return { ...part, parts: [...partsOf(part.parts, 'text'), note] };
    });
    if (moved.length === 0) return turn;
    return [
      { ...turn, parts },
      { role: 'user', parts: moved.flat() },
    ];
  });

/** The words stay where they were, so that a turn's prompt still begins with that of the turn before. */
const systemAsUserFrom = (prompt: Prompt, start: number): Prompt =>
  mapTurns(prompt, (turn, index) =>
    turn.role === 'system' && index >= start ? { role: 'user', parts: turn.parts } : turn,
  );

export const withoutSystemRole: Simplify = (prompt) => systemAsUserFrom(prompt, 0);

export const withoutLaterSystem: Simplify = (prompt) => systemAsUserFrom(prompt, openingLength(prompt));

export const endingWithUser: Simplify = (prompt) => {
  const { said, results, rest } = stepsOf(prompt).at(-1) as Step;
  const isPrefill = said.length > 0 && results.length === 0 && !rest.some(isUsers);
  return isPrefill ? { ...prompt, turns: [...prompt.turns, textTurn('user', GO_ON)] } : prompt;
};

export const oneCallATurn: Simplify = (prompt) =>
  mapSteps(prompt, (step) => {
    const { said, results, rest } = step;
    if (results.length < 2) return step;
    const ends = said.flatMap(({ kind }, at) => (kind === 'tool-call' ? [at + 1] : []));
    return results.map((result, index) => {
      const isLast = index === results.length - 1;
      const parts = said.slice(ends[index - 1] ?? 0, isLast ? undefined : ends[index]);
      return { said: parts, results: [result], rest: isLast ? rest : [] };
    });
  });

export const answeringResults: Simplify = (prompt) =>
  mapSteps(prompt, (step) => {
    const { results, rest } = step;
    if (results.length === 0 || !rest.some(isUsers)) return step;

    return { ...step, rest: [textTurn('assistant', 'Done.'), ...rest] };
  });

/** One server refuses null beside a call, and another an empty string. All take words. */
export const withTextInEveryTurn: Simplify = (prompt) =>
  mapSteps(prompt, (step) => {
    const { said, results } = step;
    const [call] = partsOf(said, 'tool-call');
    if (!call || (hasText(said) && results.every(({ parts }) => hasText(parts)))) return step;
    return {
      ...step,
      said: hasText(said) ? said : [textPart(`Calling ${call.name}.`), ...said],
      results: results.map((result) =>
        hasText(result.parts) ? result : { ...result, parts: [textPart('(no text)'), ...result.parts] },
      ),
    };
  });
