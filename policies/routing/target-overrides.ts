import { type Editor, withParams } from '../../src/core/index.js';

/** Applies a target's own `params`, `default_params` and `system_prompt`. The caller's own instructions stay, after the target's. */
export const targetOverrides: Editor = {
  edit({ call }, target, body) {
    const { params, defaultParams, systemPrompt } = target;
    if (!params && !defaultParams && !systemPrompt) return undefined;
    const edited = withParams(body, target, call.endpoint);
    return {
      kind: 'revision',
      body: (systemPrompt && call.endpoint.dialect?.instruct(edited, systemPrompt)) || edited,
    };
  },
};
