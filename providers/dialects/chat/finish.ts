import { type AnswerEvent, detected, type Finish, type JsonObject } from '../../../src/core/index.js';

const FAILING = /error|abort|cancel|timeout|fail|malformed|unexpected|insufficient_system_resource/i;
const MODELS_OWN = /malformed|unexpected/i;

/** From the worst to the best. Any other reason, such as `eos`, is a natural end. */
const FINISHES: [Finish, RegExp][] = [
  ['content_filter', /filter|safety|sensitive|recitation|prohibited|blocklist|guardrail|^refusal$|^spii$/i],
  ['overflow', /context_(?:window|length)/i],
  ['length', /length|max_(?:output_)?tokens|token_limit|^repetition/i],
  ['paused', /^pause_turn$/],
  ['tool_calls', /^tool_(?:calls?|use)$/],
];

/** The neutral finish for the worst of these `finish_reason`s. */
export function finishOf(...reasons: unknown[]): Finish {
  const given = reasons.filter((reason) => typeof reason === 'string' && reason !== 'stop') as string[];
  if (given.length === 0) return 'stop';
  return FINISHES.find(([, pattern]) => given.some((reason) => pattern.test(reason)))?.[0] ?? 'stop';
}

/** The model ended its turn itself. */
export const isNatural = (reason: unknown): boolean => ['stop', 'tool_calls'].includes(finishOf(reason));

/** vLLM can be set to stop a model that repeats itself. */
export const isLoop = (reason: unknown): boolean => typeof reason === 'string' && /^repetition/i.test(reason);

/** Some finish reasons mean that generation failed, although the status is 200. */
export const failureOf = (choice: JsonObject): AnswerEvent | undefined =>
  failing(choice.finish_reason, 'finish_reason') ??
  failing(choice.native_finish_reason, 'native_finish_reason');

function failing(reason: unknown, field: string): AnswerEvent | undefined {
  if (typeof reason !== 'string' || reason === 'stop' || !FAILING.test(reason)) return undefined;
  const message = `The answer ended with ${field} "${reason.slice(0, 80)}".`;
  const error = detected(reason === 'insufficient_system_resource' ? 'overloaded' : 'server_error', message);
  return {
    kind: 'error',
    error: MODELS_OWN.test(reason) ? Object.assign(error, { isModelsOwn: true }) : error,
  };
}
