// A preset says little about the server: people give `type: openai` to any compatible one. A model's name says more.
import type { JsonObject } from '../../../../src/core/index.js';
import { mapSchema } from '../../common/schema.js';
import { objectOr } from '../fields.js';

const REASONING = /(?:^|\/)(?:o\d|gpt-(?:[5-9]|[12]\d))(?![a-z\d])/;
const HOSTED = /^(?:ft:)?(?:o\d\b|gpt-\d|chatgpt-)/;

/** The o-series, and GPT from 5 on. They refuse `max_tokens`, and sampling fields while they reason. */
export const isOpenAiReasoner = (model: string): boolean => REASONING.test(model);

export const isOpenAiModel = (model: string): boolean => HOSTED.test(model);

/** OpenAI enforces a schema only if its objects are closed and have no optional property, and refuses any other. */
export function takesStrictly(schema: JsonObject, model: string): boolean {
  if (!isOpenAiModel(model)) return true;
  let fits = true;
  mapSchema(schema, (node) => {
    const required = new Set(Array.isArray(node.required) ? node.required : []);
    if (node.type === 'object' || node.properties) {
      fits &&= node.additionalProperties === false;
      fits &&= Object.keys(objectOr(node.properties)).every((name) => required.has(name));
    }
    return node;
  });
  return fits;
}
