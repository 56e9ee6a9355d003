import type { Body, DialectName, Failure, Workaround } from '../../../src/core/index.js';
import { complaintOf } from '../common/refusals.js';
import { objectOr } from './fields.js';
import {
  ECHOED_FIELDS,
  type Fix,
  fillReasoning,
  fixHistory,
  REASONING_FIELDS,
  VENDOR_FIELDS,
  without,
} from './history.js';
import { endWithUser } from './roles.js';

const FOREIGN_FIELDS = [...REASONING_FIELDS, ...VENDOR_FIELDS, ...ECHOED_FIELDS];
const UNWANTED = /unknown|unrecognized|unsupported|unexpected|not (?:permitted|allowed|supported)/;

const says =
  (...patterns: RegExp[]) =>
  (failure: Failure) =>
    patterns.every((pattern) => pattern.test(complaintOf(failure)));

const history =
  (...fixes: Fix[]) =>
  (body: Body) =>
    fixHistory(body, fixes);

function withoutThinking(body: Body): Body | undefined {
  if (objectOr(body.get('thinking')).type === 'disabled') return undefined;
  return body.with({ thinking: { type: 'disabled' }, reasoning_effort: undefined });
}

const missesThoughts = says(/reasoning_content/, /passed back|missing/);

export const WORKAROUNDS: readonly Workaround[] = [
  { name: 'fill-reasoning', isLasting: true, answers: missesThoughts, apply: history(fillReasoning) },
  { name: 'no-thinking', isLasting: false, answers: missesThoughts, apply: withoutThinking },
  {
    name: 'no-thinking-with-forced-tool',
    isLasting: false,
    answers: says(/tool_choice/, /thinking|reasoner/),
    apply: withoutThinking,
  },
  {
    name: 'no-foreign-fields',
    isLasting: true,
    answers: says(UNWANTED, /messages/, new RegExp(FOREIGN_FIELDS.join('|'))),
    apply: history(without(FOREIGN_FIELDS)),
  },
  {
    name: 'no-reasoning-with-tools',
    isLasting: true,
    answers: says(/function tools/, /reasoning_effort/),
    apply: (body) =>
      body.hasItems('tools') && !body.get('reasoning_effort')
        ? body.with({ reasoning_effort: 'none' })
        : undefined,
  },
  {
    name: 'no-thinking-unless-streamed',
    isLasting: true,
    answers: says(/enable_thinking/),
    apply: (body) =>
      body.has('enable_thinking') || body.get('stream') ? undefined : body.with({ enable_thinking: false }),
  },
  {
    name: 'end-with-user',
    isLasting: true,
    answers: says(/expected last role/),
    apply: history(endWithUser),
  },
];

export function redirect({ message }: Failure): DialectName | undefined {
  return /only supported in v1\/responses|not a chat model/i.test(message) ? 'responses' : undefined;
}
