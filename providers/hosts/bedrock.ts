import type { Host, Provider } from '../../src/core/index.js';
import { pathSegment } from '../dialects/common/names.js';
import { FrameSplitter, loadCodec } from './bedrock-frames.js';
import { BEDROCK_BETAS, siftBetas, takeBetas } from './betas.js';
import { withEagerInputAsBeta, withPlainCacheMarks } from './claude-fields.js';
import { ANTHROPIC_VERSION, addBearer } from './credentials.js';
import { withQuery } from './query.js';

const INVOKE_VERSION = 'bedrock-2023-05-31';
/** The ways in which people end a Bedrock base URL. */
const ENDING = /\/(?:(?:openai|anthropic)(?:\/v1)?|v1)$/;

const isMantle = ({ origin }: Provider) => origin.includes('bedrock-mantle.');

/** Claude through InvokeModel, or through Mantle's Messages API, and other models through the OpenAI-compatible one. */
export const bedrock: Host = {
  load: loadCodec,

  request(dialect, upstream, body, headers) {
    const { provider, model } = upstream.target;
    const { basePath, query } = provider;
    const root = basePath.replace(ENDING, '');
    const to = (path: string, sent = body) => ({
      path: withQuery(path, query),
      headers,
      body: sent.packets(),
    });
    addBearer(headers, upstream.key.secret);
    if (dialect.name !== 'messages')
      return to((basePath === `${root}/v1` ? basePath : `${root}/openai/v1`) + dialect.path(upstream));
    const fitted = withEagerInputAsBeta(withPlainCacheMarks(body), headers);
    if (isMantle(provider)) {
      headers['anthropic-version'] ??= ANTHROPIC_VERSION;
      siftBetas(headers, provider, BEDROCK_BETAS);
      return to(`${root}/anthropic/v1${dialect.path(upstream)}`, fitted);
    }
    const betas = takeBetas(headers, provider, BEDROCK_BETAS);
    return to(
      `${root}/model/${pathSegment(model)}/${upstream.stream ? 'invoke-with-response-stream' : 'invoke'}`,
      fitted.with({
        model: undefined,
        stream: undefined,
        anthropic_version: INVOKE_VERSION,
        ...(betas.length > 0 && { anthropic_beta: betas }),
      }),
    );
  },

  splitter: ({ name }) => (name === 'messages' ? new FrameSplitter() : undefined),
};
