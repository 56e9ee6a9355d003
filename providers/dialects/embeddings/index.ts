import {
  BadRequest,
  type Endpoint,
  headerOf,
  type JsonObject,
  type TargetDialect,
} from '../../../src/core/index.js';
import { openAiErrorReply } from '../common/errors.js';
import { readUsage } from '../common/usage.js';
import { inputsOf } from './inputs.js';
import { readerFor } from './reader.js';

const SUMMARY = { maxTokens: undefined, choices: 0, hasTools: false, isEditable: false };

export const embeddingsEndpoint: Endpoint = {
  name: 'embeddings',
  needsSameModel: true,
  check(body) {
    if (!body.has('input')) throw new BadRequest('"input" is required.');
  },
  summary: () => SUMMARY,
  hasEffects: () => false,
  session: (body, headers) => headerOf(headers, 'x-session-id') ?? body.get('prompt_cache_key'),
  error: openAiErrorReply,
  batch: {
    halve(body) {
      const inputs = inputsOf(body);
      if (inputs.length < 2) return undefined;
      const middle = Math.ceil(inputs.length / 2);
      return [inputs.slice(0, middle), inputs.slice(middle)].map((input) => body.with({ input }));
    },
    join(answers) {
      const inOrder = ({ data }: JsonObject) =>
        (data as JsonObject[]).toSorted((a, b) => Number(a.index) - Number(b.index));
      const data = answers.flatMap(inOrder).map((item, index) => ({ ...item, index }));
      const tokens = answers.reduce((sum, { usage }) => sum + (readUsage(usage)?.prompt ?? 0), 0);
      return JSON.stringify({ ...answers[0], data, usage: { prompt_tokens: tokens, total_tokens: tokens } });
    },
  },
};

export const embeddingsTarget: TargetDialect = {
  name: 'embeddings',
  path: () => '/embeddings',
  relay: ({ body, target }) => ({ body: body.with({ model: target.model }) }),
  reader: ({ body }) => readerFor(body),
  workarounds: [],
};
