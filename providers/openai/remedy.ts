import type { Body, Failure, Target } from '../../src/core/index.js';
import { complaintOf, GO_ON } from '../common/refusals.js';
import { ECHOED_FIELDS, fillReasoning, REASONING_FIELDS, VENDOR_FIELDS, without } from './history.js';

/** Gives nothing if the complaint is another, or if the body already has the cure. */
type Remedy = (complaint: string, body: Body, target: Target) => Body | undefined;

const FOREIGN_FIELDS = [...REASONING_FIELDS, ...VENDOR_FIELDS, ...ECHOED_FIELDS];
const UNWANTED = /unknown|unrecognized|unsupported|unexpected|not (?:permitted|allowed|supported)/;

/** DeepSeek wants its thoughts back with each tool turn. Where blanks will not do, it must not think. */
const missingThoughts: Remedy = (complaint, body, { provider }) => {
  if (!complaint.includes('reasoning_content') || !/passed back|missing/.test(complaint)) return undefined;
  const messages = fillReasoning(body.messages);
  const wasFilled = messages === body.messages || provider.quirks.reasoningFields === 'require';
  return wasFilled ? withoutThinking(body) : body.with({ messages });
};

const forcedToolWhileThinking: Remedy = (complaint, body) =>
  complaint.includes('tool_choice') && /thinking|reasoner/.test(complaint)
    ? withoutThinking(body)
    : undefined;

function withoutThinking(body: Body): Body | undefined {
  const thinking = { type: 'disabled' };
  if (body.raw('thinking') === JSON.stringify(thinking)) return undefined;
  return body.with({ thinking, reasoning_effort: undefined });
}

/** A server that refuses one such field tends to refuse them all, one error at a time. */
const foreignField: Remedy = (complaint, body) => {
  if (!UNWANTED.test(complaint) || !FOREIGN_FIELDS.some((name) => complaint.includes(name))) return undefined;
  if (!complaint.includes('messages')) return undefined;
  const messages = without(FOREIGN_FIELDS)(body.messages);
  return messages === body.messages ? undefined : body.with({ messages });
};

/** GPT from 5.6 takes function tools only with reasoning off. An effort that the caller chose is left alone. */
const toolsWhileReasoning: Remedy = (complaint, body) =>
  complaint.includes('function tools') &&
  complaint.includes('reasoning_effort') &&
  !body.get('reasoning_effort')
    ? body.with({ reasoning_effort: 'none' })
    : undefined;

/** Some Qwen3 models think only in streams. */
const thinkingWithoutStream: Remedy = (complaint, body) =>
  complaint.includes('enable_thinking') && !body.has('enable_thinking')
    ? body.with({ enable_thinking: false })
    : undefined;

/** Mistral refuses a history that ends on an assistant turn. */
const prefill: Remedy = (complaint, body) =>
  complaint.includes('expected last role') && body.messages.at(-1)?.role === 'assistant'
    ? body.with({ messages: [...body.messages, { role: 'user', content: GO_ON }] })
    : undefined;

const REMEDIES = [
  missingThoughts,
  forcedToolWhileThinking,
  foreignField,
  toolsWhileReasoning,
  thinkingWithoutStream,
  prefill,
];

export function remedy(failure: Failure, body: Body, target: Target): Body | undefined {
  const complaint = complaintOf(failure);
  if (!complaint || !body.hasItems('messages')) return undefined;
  for (const cure of REMEDIES) {
    const cured = cure(complaint, body, target);
    if (cured) return cured;
  }
  return undefined;
}
