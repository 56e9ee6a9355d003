// A real small model in a loop. UNDERSTUDY_TEST_MODEL is the path of a SmolLM2 Instruct model, as GGUF.
import { describe, expect, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { answers, startUpstream } from '../support/upstream.js';
import { LLAMA_SERVER, startLlama } from './server.js';

const model = process.env.UNDERSTUDY_TEST_MODEL;

async function startPair(route) {
  const [local, backup] = await Promise.all([
    startLlama('local', { model, context: 2048 }),
    startUpstream(answers('From the fallback.')),
  ]);
  return startProxy({
    providers: {
      local: local.provider,
      backup: { type: 'openai', base_url: backup.url, keys: ['sk-backup'] },
    },
    routes: { chat: { targets: ['local/local', 'backup/backup'], heartbeat: false, ...route } },
  });
}

describe.skipIf(!LLAMA_SERVER || !model)(
  'a real model (needs llama-server and UNDERSTUDY_TEST_MODEL)',
  () => {
    // A penalty below 1 rewards the tokens that the model has just used, which drives any model into a loop.
    const DRIVEN = { temperature: 0, repeat_penalty: 0.3, ignore_eos: true };
    const failures = ({ headers }) => headers['x-understudy-failures'];

    test('that loops to its token limit is not continued, and the fallback answers', async () => {
      const proxy = await startPair({ continuation: 3 });
      const messages = [{ role: 'user', content: 'Internationalization responsibilities' }];
      const reply = await proxy.chat({ ...DRIVEN, messages, max_tokens: 160 });
      expect([reply.text, failures(reply)]).toEqual(['From the fallback.', 'repetition']);
    }, 300_000);

    test('that loops with no limit is stopped, and the fallback answers', async () => {
      const proxy = await startPair({ resume: 'whole' });
      // The window holds 2,048 tokens, and a long word makes a loop of under half as many.
      const logit_bias = [[' telecommunications', 100]];
      const reply = await proxy.chat({ temperature: 0, logit_bias, stream: true });
      expect([reply.text, failures(reply)]).toEqual(['From the fallback.', 'repetition']);
      // A stream that was stopped has its tokens estimated, at one for four characters. A full window would be 9,000.
      expect(await proxy.metric('tokens_total', { provider: 'local', kind: 'completion' })).toSatisfy(
        (tokens) => tokens > 3000 && tokens < 5000,
      );
    }, 600_000);
  },
);
