// `countTokens`. Its request holds either `contents`, or a whole request in `generateContentRequest`.
import { Body, type CountEndpoint, estimatePrompt, isObject, parseJson } from '../../../src/core/index.js';
import { countReader } from '../common/counts.js';
import { geminiEndpoint } from './caller/index.js';
import { normalised } from './fields.js';
import { geminiTarget, modelName, modelPath } from './target/index.js';
import { relay } from './target/relay.js';

function innerRequest(body: Body): Body | undefined {
  const inner = normalised(body).get('generateContentRequest');
  return isObject(inner) ? Body.of(inner) : undefined;
}

const counted = (body: Body): Body => body.derive(innerRequest) ?? body;

export const countEndpoint: CountEndpoint = {
  ...geminiEndpoint,
  kind: 'count',
  operation: 'countTokens',
  billing: 'free',
  dialect: {
    ...geminiEndpoint.dialect,
    readPrompt: (body) => geminiEndpoint.dialect.readPrompt(counted(body)),
  },
  read: (head, body) => geminiEndpoint.read(head, counted(body)),
  summary: (body) => ({ ...geminiEndpoint.summary(counted(body)), choices: 0, isEditable: false }),
  hasEffects: () => true,
  estimate: (body, ratio) =>
    JSON.stringify({ totalTokens: Math.ceil(estimatePrompt(countEndpoint, body) * ratio) }),
  relay: {
    ...geminiTarget,
    path: ({ target }) => `${modelPath(modelName(target))}:countTokens`,
    relay(upstream) {
      const { body, target } = upstream;
      const inner = body.derive(innerRequest);
      if (!inner) return relay(upstream);
      // Google requires the inner request to name the model too.
      const sent = relay({ ...upstream, body: inner }).body.with({ model: `models/${modelName(target)}` });
      return { body: Body.of({ generateContentRequest: parseJson(sent.bytes().toString()) }) };
    },
    reader: () => countReader('gemini', 'totalTokens'),
  },
};
