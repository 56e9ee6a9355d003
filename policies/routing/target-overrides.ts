import { type Body, type EndpointName, type Policy, withParams } from '../../src/core/index.js';

/** Applies a target's own `params` and `system_prompt`. */
export const targetOverrides: Policy = {
  prepare({ call }, target, body) {
    const { params, systemPrompt } = target;
    if (!params && !systemPrompt) return undefined;
    const tailored = withParams(body, target);
    return {
      kind: 'revision',
      body: systemPrompt ? prompted(call.endpoint.name, tailored, systemPrompt) : tailored,
    };
  },
};

/** The caller's own instructions stay, after the target's. */
function prompted(endpoint: EndpointName, body: Body, prompt: string): Body {
  if (endpoint === 'chat')
    return body.with({ messages: [{ role: 'system', content: prompt }, ...body.messages] });
  if (endpoint === 'embeddings') return body;
  return body.with({ instructions: [prompt, body.get('instructions')].filter(Boolean).join('\n\n') });
}
