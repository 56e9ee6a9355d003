import type { Content, GenerationConfig, ThinkingLevel } from '@google/genai';
import type { Body, Workaround } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';
import { UNSIGNED } from '../../common/signatures.js';
import { refusesThinking } from './plain.js';

/** `edit` gives the fields to replace, or nothing if there is no need. */
function editConfig(
  body: Body,
  edit: (config: GenerationConfig) => GenerationConfig | false,
): Body | undefined {
  const config = body.get('generationConfig') as GenerationConfig;
  const edits = edit(config);
  return edits ? body.with({ generationConfig: { ...config, ...edits } }) : undefined;
}

/** Puts the stand-in on the first call of each step, and takes every other signature away. */
function unsigned(body: Body): Body | undefined {
  let isChanged = false;
  const contents = (body.get('contents') as Content[]).map(({ role, parts = [] }) => {
    const first = parts.find((part) => part.functionCall);
    const edited = parts.map((part) => {
      const thoughtSignature = part === first ? UNSIGNED : undefined;
      isChanged ||= thoughtSignature !== part.thoughtSignature;
      return { ...part, thoughtSignature };
    });
    return { role, parts: edited };
  });
  return isChanged ? body.with({ contents }) : undefined;
}

export const workarounds: readonly Workaround[] = [
  {
    name: 'unsigned-calls',
    isLasting: false,
    // A missing signature can also come as the finish reason of a 200.
    answers: (failure) =>
      failure.message.includes('MISSING_THOUGHT_SIGNATURE') || complaintOf(failure).includes('signature'),
    apply: unsigned,
  },
  {
    // With no level at all, a model that was asked to think least would think its default amount.
    name: 'low-thinking',
    isLasting: true,
    answers: refusesThinking,
    apply: (body) =>
      editConfig(
        body,
        ({ thinkingConfig }) =>
          thinkingConfig?.thinkingLevel === 'MINIMAL' && {
            thinkingConfig: { ...thinkingConfig, thinkingLevel: 'LOW' as ThinkingLevel },
          },
      ),
  },
];
