import { type JsonObject, objectOr, ThoughtSplitter } from '../../../../src/core/index.js';
import { omit, THOUGHT_FIELDS, textOf, thoughtsOf } from '../fields.js';

/** Moves the reasoning of later choices to `reasoning_content`. The engine does so only for the first choice. */
export function thoughtGatherer(): (choice: JsonObject) => JsonObject {
  const splitters = new Map<unknown, ThoughtSplitter>();
  return (choice) => {
    const splitter = splitters.get(choice.index) ?? new ThoughtSplitter();
    splitters.set(choice.index, splitter);
    const said = objectOr(choice.delta);
    const { thoughts, content } = splitter.push(textOf(said.content), Boolean(choice.finish_reason));
    const reasoning_content = thoughtsOf(said) || thoughts || undefined;
    return { ...choice, delta: { ...omit(said, THOUGHT_FIELDS), content, reasoning_content } };
  };
}
