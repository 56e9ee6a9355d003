import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/process.js';
import { readBody, startChain } from '../support/proxy.js';
import { silent, simulate } from '../support/simulation.js';
import { answers } from '../support/upstream.js';

const FIELDS = [
  'messages',
  'max_tokens',
  'n',
  'tools',
  'response_format',
  'stream_options',
  'prompt_cache_key',
];
// The first passes the scan and fails the parser.
const VALUES = [
  String.raw`"\x"`,
  String.raw`["\x"]`,
  '[null]',
  '[{"role":1,"content":[null],"tool_calls":7}]',
  '-1e999',
  '{}',
];

test('no odd field gets a 500 or stops the proxy, with every feature on', async () => {
  const folder = scratchFolder();
  const clients = { web: { key: 'web', rpm: 1000, budget: { usd: 100, per: 'day' } } };
  const price = { input: 1, output: 1 };
  const { proxy } = await startChain(
    { a: answers('hi', { finish: 'length' }) },
    {
      top: { clients, ledger: join(folder, 'usage.db'), recorder: join(folder, 'record.jsonl') },
      route: {
        retry: false,
        cache: { ttl: '1m' },
        continuation: 1,
        resume: true,
        compression: 'extractive',
        repair_tool_calls: true,
      },
      providers: { a: { tpm: 1e9, stream_usage: true } },
      targets: { a: { price, context_window: 100, capabilities: [], system_prompt: 'Be brief.' } },
    },
  );
  const statuses = new Set();
  for (const field of FIELDS) {
    for (const [index, value] of VALUES.entries()) {
      const body = `{"model":"chat","stream":${index % 2 === 0},"messages":[{"role":"user","content":"Hi"}],"${field}":${value}}`;
      const response = await proxy.post('/v1/chat/completions', body, {
        headers: { authorization: 'Bearer web' },
      });
      await readBody(response);
      statuses.add(response.status);
    }
  }
  expect([statuses, proxy.logs.filter(({ msg }) => msg === 'internal error')]).toEqual([
    new Set([200, 400]),
    [],
  ]);
});

test('a field that only a fallback reads is a 400 when its turn comes', async () => {
  const sim = await simulate({ a: silent, b: silent }, { targets: { b: { system_prompt: 'Be brief.' } } });
  const { refusal } = await sim.request(
    { stream: true, messages: [{ role: 'user', content: 'BAD' }] },
    {},
    (text) => text.replace('BAD', '\\x'),
  );
  expect(refusal.status).toBe(400);
});
