import {
  BadRequest,
  type JsonObject,
  NOTHING_GENERATED,
  type RelayEndpoint,
  type TargetDialect,
} from '../../../src/core/index.js';
import { askedIn, keyInHeaders } from '../common/asked.js';
import { openAiErrorReply } from '../common/errors.js';
import { BYTES_WRITER } from '../common/relay-writers.js';
import { readUsage } from '../common/usage.js';
import { inputsOf } from './inputs.js';
import { readerFor } from './reader.js';

export const embeddingsTarget: TargetDialect = {
  name: 'embeddings',
  path: () => '/embeddings',
  relay: ({ body, target }) => ({ body: body.with({ model: target.model }) }),
  reader: ({ body }) => readerFor(body),
  workarounds: [],
};

export const embeddingsEndpoint: RelayEndpoint = {
  kind: 'relay',
  name: 'embeddings',
  billing: 'tokens',
  relay: embeddingsTarget,
  takesForm: false,
  needsSameModel: true,
  replyFormat: () => 'json',
  key: keyInHeaders,
  read(head, body) {
    if (!body.has('input')) throw new BadRequest('"input" is required.');
    return { ...askedIn(head, body, body.get('prompt_cache_key')), stream: false };
  },
  summary: () => NOTHING_GENERATED,
  hasEffects: () => false,
  writer: () => BYTES_WRITER,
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
