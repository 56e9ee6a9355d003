import { EFFORTS, type Format, type JsonObject, type Options } from '../../../../src/core/index.js';
import { asNumber, asObject, asString, optional, quoted } from '../../common/checks.js';
import { effortOfBudget } from '../../common/efforts.js';
import type { Losses } from '../../common/vocabulary.js';
import { listOf } from '../fields.js';
import { fromGoogleSchema, withJsonTypes } from './schema.js';
import { CONFIG } from './vocabulary.js';

const at = (member: string) => `generationConfig.${member}`;

export function readOptions(config: JsonObject, losses: Losses): Omit<Options, 'toolChoice'> {
  const number = (name: string) => optional(asNumber, config[name], at(name));
  losses.noteFields(config, CONFIG);
  return {
    parallelTools: true,
    stop: listOf(config.stopSequences)
      .map((stop) => asString(stop, at('stopSequences[]')))
      .filter(Boolean),
    format: readFormat(config, losses),
    maxTokens: number('maxOutputTokens'),
    ...readThinking(optional(asObject, config.thinkingConfig, at('thinkingConfig')) ?? {}),
    temperature: number('temperature'),
    topP: number('topP'),
    topK: number('topK'),
    seed: number('seed'),
    presencePenalty: number('presencePenalty'),
    frequencyPenalty: number('frequencyPenalty'),
  };
}

export function readFormat(config: JsonObject, losses?: Losses): Format | undefined {
  const type = optional(asString, config.responseMimeType, at('responseMimeType'));
  const json = optional(asObject, config.responseJsonSchema, at('responseJsonSchema'));
  const google = optional(asObject, config.responseSchema, at('responseSchema'));
  const schema = json ? withJsonTypes(json) : google && fromGoogleSchema(google);
  if (type && type !== 'application/json' && type !== 'text/plain')
    return losses?.need(`an answer of type ${quoted(type)}`);
  if (schema) return { schema };
  return type === 'application/json' ? {} : undefined;
}

/** A negative budget leaves the choice to the model. */
export function readThinking(thinking: JsonObject): Pick<Options, 'effort' | 'thinkingBudget'> {
  const level = EFFORTS.find((effort) => effort === String(thinking.thinkingLevel).toLowerCase());
  if (level) return { effort: level };
  const budget = optional(asNumber, thinking.thinkingBudget, at('thinkingConfig.thinkingBudget'));
  if (budget === undefined || budget < 0) return {};
  return budget === 0 ? { effort: 'none' } : { effort: effortOfBudget(budget), thinkingBudget: budget };
}
