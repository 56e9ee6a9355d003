import { type Editor, type Target, withParams } from '../../src/core/index.js';

export const hasOverrides = ({ parsedParams, maxOutputTokens, systemPrompt }: Target): boolean =>
  Boolean(parsedParams || maxOutputTokens || systemPrompt);

/** Applies a target's own settings to a request. The caller's instructions stay, after the target's `system_prompt`. */
export const targetOverrides: Editor = {
  edit({ call }, target, body) {
    if (!hasOverrides(target)) return undefined;
    const { systemPrompt } = target;
    const edited = withParams(body, target, call.endpoint);
    return {
      kind: 'revision',
      body: (systemPrompt && call.endpoint.dialect?.instruct(edited, systemPrompt)) || edited,
    };
  },
};
