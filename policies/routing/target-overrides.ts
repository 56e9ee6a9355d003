import { type Policy, withParams } from '../../src/core/index.js';

/** Applies a target's own `params` and `system_prompt`. The caller's own instructions stay, after the target's. */
export const targetOverrides: Policy = {
  prepare({ call }, target, body) {
    const { params, systemPrompt } = target;
    if (!params && !systemPrompt) return undefined;
    const edited = withParams(body, target);
    return {
      kind: 'revision',
      body: (systemPrompt && call.endpoint.dialect?.instruct(edited, systemPrompt)) || edited,
    };
  },
};
