// The rules of OpenAI's models, which hold in Chat Completions and in Responses alike.
import { isObject, type JsonObject, type ModelProfile } from '../../../src/core/index.js';
import { mapSchema } from './schema.js';

/** The provider's `type` cannot tell, since people give `type: openai` to any compatible server. */
export const isOpenAiModel = ({ family }: ModelProfile): boolean => family === 'gpt';

/** The o-series, and GPT from 5 on. They refuse `max_tokens`, and sampling fields while they reason. */
export const isOpenAiReasoner = (model: ModelProfile): boolean =>
  isOpenAiModel(model) && model.abilities.reasoning === true;

/** OpenAI refuses `strict` unless every object in the schema is closed and has no optional property. */
export function takesStrictly(schema: JsonObject, model: ModelProfile): boolean {
  if (!isOpenAiModel(model)) return true;
  let fits = true;
  mapSchema(schema, (node) => {
    const required = new Set(Array.isArray(node.required) ? node.required : []);
    if ([node.type].flat().includes('object') || node.properties) {
      fits &&= node.additionalProperties === false;
      fits &&= Object.keys(isObject(node.properties) ? node.properties : {}).every((name) =>
        required.has(name),
      );
    }
    return node;
  });
  return fits;
}
