// One caller who provokes every kind of failure by accident, beside one whose requests are all sound.
import { expect, test } from 'vitest';
import { seededRandom } from '../support/random.js';
import { after, asking, cutStream, from, ok, silent, simulate, status } from '../support/simulation.js';
import { completion } from '../support/upstream.js';

const SECONDS = 150;
const HEALTHY = after(200, ok);
const CLIENTS = { clients: { odd: { key: 'key-of-odd' }, plain: { key: 'key-of-plain' } } };
const HISTORY = Array.from({ length: 21 }, (_, n) => ({
  role: n % 2 ? 'assistant' : 'user',
  content: `Turn ${n}. ${'Some words to fill it. '.repeat(10)}`,
}));
/** Fields that the provider takes from the plain caller, and refuses in the other's requests. */
const SETTINGS = {
  temperature: 0,
  service_tier: 'priority',
  prompt_cache_key: 'k',
  reasoning_effort: 'minimal',
  max_completion_tokens: 9000,
};

const unsupported = (name) => (call) =>
  name in call.body
    ? status(400, `Unsupported parameter: '${name}' is not supported with this model.`)
    : ok(call);

/** What the provider does with a prompt that ends in the fault's name. What it says of a key is no caller's own. */
const FAULTS = {
  crash: status(500),
  overload: status(529, 'Overloaded'),
  gateway: status(504),
  reset: { reset: true },
  hang: silent,
  slow: after(9000, ok),
  cut: cutStream,
  garbage: { chunks: ['<html>Maintenance</html>'] },
  empty: (call) => ({ chunks: [JSON.stringify(completion(call, { content: '' }))] }),
  firewall: { status: 403, chunks: ['<title>Attention Required!</title>'] },
  unverified: status(400, 'Your organization must be verified to stream this model.'),
  upstream: status(429, 'The model is temporarily rate-limited upstream.'),
  missing: status(404, 'The model `m` does not exist.'),
  mistake: status(400, "Invalid value for 'messages'."),
  filter: status(400, 'Your request was rejected by our content management policy.'),
  huge: status(413, 'Request too large.'),
  overflow: status(
    400,
    "This model's maximum context length is 500 tokens. However, you requested 2900 tokens.",
  ),
  cap: status(400, 'Over the context limit: 9100 + 9000 > 10000. Prompt is too long.'),
  responses: status(400, 'This model is only supported in v1/responses.'),
  temperature: unsupported('temperature'),
  tier: unsupported('service_tier'),
  cache: unsupported('prompt_cache_key'),
  effort: (call) =>
    call.body.reasoning_effort === 'minimal'
      ? status(400, "Unsupported value: 'reasoning_effort' does not support 'minimal'.")
      : ok(call),
};

function provider(call) {
  const reply = FAULTS[/fault (\w+)"/.exec(JSON.stringify(call.body))?.[1]] ?? HEALTHY;
  return typeof reply === 'function' ? reply(call) : reply;
}

test.each([
  [1, 'client keys', CLIENTS],
  [2, 'client keys', CLIENTS],
  [3, 'tokens', {}],
  [4, 'tokens', {}],
])(
  "the plain caller's requests all reach the primary unchanged (seed %i, told apart by %s)",
  async (seed, _name, top) => {
    const random = seededRandom(seed);
    const route = { compression: 'extractive', timeouts: { first_token: '25s', response: '25s' } };
    const sim = await simulate({ a: provider, b: provider }, { keys: 1 + (seed % 3), top, route, random });
    const faults = Object.keys(FAULTS)
      .map((name) => [random(), name])
      .sort(([a], [b]) => a - b)
      .map(([, name]) => name);
    const plain = [];
    const odd = [];

    /** Like a real client, it may give up on a long wait, and it sends a request that failed again. */
    async function provoke(fields, retries) {
      const { done, leave } = sim.begin(fields, from('key-of-odd'));
      const timer = random() < 0.3 && setTimeout(leave, 21_000);
      const { outcome } = await done;
      clearTimeout(timer);
      if (outcome !== 'success' && retries > 0) await provoke(fields, retries - 1);
    }

    for (let second = 0; second < SECONDS; second++) {
      // The plain caller falls silent for a while, so that nobody vouches for the primary.
      const isAway = second >= 60 && second < 110;
      for (let left = isAway ? 0 : 1 + Math.floor(random() * 2); left > 0; left--) {
        const fields = {
          ...SETTINGS,
          stream: random() < 0.5,
          messages: [...HISTORY, ...asking(`Plain ${plain.length}`).messages],
        };
        plain.push({ fields, done: sim.begin(fields, from('key-of-plain')).done });
      }
      await sim.pass(500);
      if (second % 3 === 0) {
        const fault = faults[(second / 3) % faults.length];
        for (let left = 1 + Math.floor(random() * 8); left > 0; left--) {
          const messages = [...HISTORY, ...asking(`${odd.length} fault ${fault}`).messages];
          odd.push(provoke({ ...SETTINGS, stream: random() < 0.5, messages }, 3));
        }
      }
      await sim.pass(500);
    }
    await sim.finish(Promise.all([...odd, ...plain.map(({ done }) => done)]));

    expect(sim.crashes).toEqual([]);
    const received = sim.calls.filter(({ body }) => /Plain \d/.test(JSON.stringify(body)));
    expect(received.map(({ name, body: { model, stream_options, ...fields } }) => [name, fields])).toEqual(
      plain.map(({ fields }) => ['a', fields]),
    );
    expect(sim.callsOn('b')).toBeGreaterThan(100);
  },
  60_000,
);
