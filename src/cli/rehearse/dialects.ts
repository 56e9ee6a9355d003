// A prompt as a caller of each dialect would send it. The dialects' own translators write it.
import { DIALECTS, PATHS } from '../../../providers/index.js';
import { targetOf } from '../../config/target.js';
import {
  atOnce,
  Body,
  type Call,
  type ConversationEndpoint,
  keyOf,
  type Prompt,
  partsOf,
  type Steps,
  type Target,
  type UpstreamBody,
} from '../../core/index.js';

/** The endpoint of each dialect that a caller can hold a conversation in. */
export const CALLERS: ReadonlyMap<string, ConversationEndpoint> = new Map(
  PATHS.flatMap(([, endpoint]) =>
    endpoint.kind === 'conversation' && !endpoint.operation ? [[endpoint.name, endpoint] as const] : [],
  ),
);

export function spell(
  prompt: Prompt,
  stream: boolean,
  endpoint: ConversationEndpoint,
  target: Target,
): Pick<Call, 'body' | 'headers'> {
  const steps = DIALECTS[endpoint.name].translation?.write(prompt, {
    id: 'rehearsal',
    stream,
    body: Body.of({}),
    headers: {},
    target: writtenFor(target, endpoint),
    key: keyOf(''),
    sessionData: new Map(),
    learned: undefined,
  });
  const { body, headers = {} } = atOnce(steps as Steps<UpstreamBody>);
  const written = Body.parse(body.bytes());
  // A translator leaves out other vendors' reasoning, which a caller keeps in its history.
  const hasReasoning = prompt.turns.some(({ parts }) => partsOf(parts, 'reasoning').length > 0);
  const whole = hasReasoning ? Body.parse(endpoint.dialect.writePrompt(prompt, written).bytes()) : written;
  return { body: whole, headers };
}

/** Callers write for a primary that speaks their dialect. Any other target gets what was written for another model. */
function writtenFor(target: Target, { name }: ConversationEndpoint): Target {
  const { provider, priority, dialects } = target;
  if (priority === 0 && dialects.includes(name))
    return { ...target, params: undefined, parsedParams: undefined };
  const options = { priority, dialects: [name], weight: 1, requiresFinishReason: true, forwardHeaders: [] };
  return targetOf('rehearsal', { ...provider, quirks: {} }, 'another-model', options);
}
