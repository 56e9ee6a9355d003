import {
  type Body,
  type DialectName,
  type Failure,
  objectOr,
  type Workaround,
} from '../../../../src/core/index.js';
import { says } from './complaints.js';
import { FIELD_WORKAROUNDS, forcesCall } from './field-workarounds.js';
import { HISTORY_WORKAROUNDS, missesThoughts } from './history-workarounds.js';

const RESPONSES_ONLY =
  /only (?:\w+ ){1,3}(?:the )?\W*(?:v1\/)?responses|not a chat model|use (?:the )?\W*(?:v1\/)?responses\W* (?:api |endpoint )?instead|not support the \W*(?:v1\/)?chat\/completions|chatcompletion operation does not work/i;

/** GPT from 5.6 takes function tools in chat only with reasoning off, if at all. */
const refusesToolsWhileReasoning = says(/function tools/, /reasoning.effort/);

/** Sends to Responses a model that only answers there, or that takes tools in chat only with reasoning off. */
export const redirect = (failure: Failure): DialectName | undefined =>
  RESPONSES_ONLY.test(failure.message) || refusesToolsWhileReasoning(failure) ? 'responses' : undefined;

function withoutThinking(body: Body): Body | undefined {
  if (objectOr(body.get('thinking')).type === 'disabled') return undefined;
  return body.with({ thinking: { type: 'disabled' }, reasoning_effort: undefined });
}

export const WORKAROUNDS: readonly Workaround[] = [
  ...HISTORY_WORKAROUNDS,
  ...FIELD_WORKAROUNDS,
  // This is for a server that also refuses the blank reasoning that `fill-reasoning` adds.
  { name: 'no-thinking-at-all', isLasting: false, answers: missesThoughts, apply: withoutThinking },
  {
    name: 'no-thinking-with-forced-tool',
    isLasting: true,
    answers: says(/tool_choice/, /thinking|reasoner/),
    apply: (body) => (forcesCall(body) ? withoutThinking(body) : undefined),
  },
  {
    name: 'no-thinking-unless-streamed',
    isLasting: true,
    answers: says(/enable_thinking/, /stream/),
    apply: (body) =>
      body.has('enable_thinking') || body.get('stream') ? undefined : body.with({ enable_thinking: false }),
  },
  {
    name: 'no-reasoning-with-tools',
    isLasting: true,
    answers: refusesToolsWhileReasoning,
    // An effort that the caller chose is left alone.
    apply: (body) =>
      body.hasItems('tools') && !body.get('reasoning_effort')
        ? body.with({ reasoning_effort: 'none' })
        : undefined,
  },
];
