// Work is linear in the request. It is measured in function calls and in bytes allocated, and never in time.
import { Session } from 'node:inspector/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DIALECTS, ENDPOINTS } from '../../providers/index.js';
import { resolveConfig } from '../../src/config/index.js';
import {
  Answer,
  atOnce,
  BadRequest,
  Body,
  editPrompt,
  estimatePrompt,
  promptOf,
} from '../../src/core/index.js';
import { seededRandom } from '../support/random.js';

const session = new Session();
beforeAll(async () => {
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.startPreciseCoverage', { callCount: true });
});
afterAll(() => session.disconnect());

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const allocatedIn = ({ selfSize, children }) => selfSize + sum(children.map(allocatedIn));

/** Allocation shows the work that no call does, such as a spread in a loop. */
async function costOf(work) {
  await session.post('Profiler.takePreciseCoverage');
  const collected = { includeObjectsCollectedByMajorGC: true, includeObjectsCollectedByMinorGC: true };
  await session.post('HeapProfiler.startSampling', { samplingInterval: 8192, ...collected });
  work();
  const { profile } = await session.post('HeapProfiler.stopSampling');
  const { result } = await session.post('Profiler.takePreciseCoverage');
  const calls = sum(result.flatMap(({ functions }) => functions.map(({ ranges }) => ranges[0].count)));
  return { calls, bytes: allocatedIn(profile.head) };
}

/** Quadratic work would cost sixteen times as much. */
function expectLinear([small, large]) {
  for (const measure of ['calls', 'bytes']) expect(large[measure] / small[measure], measure).toBeLessThan(7);
}

const MODELS = {
  chat: 'groq/llama',
  responses: 'openai/gpt-5.4',
  messages: 'anthropic/claude-sonnet-4-5',
  gemini: 'gemini/gemini-3-pro',
};
const providers = Object.fromEntries(
  Object.values(MODELS).map((id) => [id.split('/')[0], { keys: 'sk-0123456789' }]),
);
const { routes } = resolveConfig({
  providers,
  routes: Object.fromEntries(Object.entries(MODELS).map(([name, id]) => [name, [id]])),
});

/** A quick refusal is as good as linear work. Any other exception, such as a stack overflow, fails the test. */
function orRefused(work) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof BadRequest)) throw error;
  }
}

/** Reads a request, edits it, and writes it for every dialect, both as it is and with each workaround. */
function walk(path, bytes) {
  const endpoint = ENDPOINTS.get(path);
  const body = Body.parse(bytes);
  const prompt = promptOf(endpoint, body);
  endpoint.accountItem(body);
  endpoint.dialect.references?.(body);
  estimatePrompt(
    endpoint,
    editPrompt(endpoint, body, (same) => same),
  );
  for (const name of Object.keys(MODELS)) {
    const { relay, translation, workarounds } = DIALECTS[name];
    const [target] = routes.get(name).targets;
    const upstream = {
      id: 'id',
      body,
      target,
      key: target.provider.keys[0],
      headers: {},
      sessionData: new Map(),
    };
    orRefused(() => {
      if (name !== endpoint.name) translation.lacks(prompt, target);
      const written = (name === endpoint.name ? relay(upstream) : atOnce(translation.write(prompt, upstream)))
        .body;
      written.bytes();
      for (const { apply } of workarounds) orRefused(() => apply(written, target));
    });
  }
}

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const named = (count, make) => Object.fromEntries(many(count, (at) => [`d${at}`, make(at)]));
const user = (content = 'Hi') => ({ role: 'user', content });
const closed = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const ref = (at) => ({ $ref: `#/$defs/d${at}` });
const nested = (depth, wrap) => many(depth, () => 0).reduce(wrap, { type: 'string' });
const withSchema = (schema) => [
  '/chat/completions',
  {
    messages: [user()],
    tools: [
      { type: 'function', function: { name: 'f', strict: true, parameters: { type: 'object', ...schema } } },
    ],
    response_format: { type: 'json_schema', json_schema: { name: 'x', schema } },
  },
];
const functions = (count) => many(count, (at) => ({ type: 'function', name: `f${at}` }));

/** Each makes a request whose size is in proportion to `n`. */
const SHAPES = {
  'nested tuples': (n) => withSchema(closed({ a: nested(n / 25, (inner) => ({ prefixItems: [inner] })) })),
  'a chain of references': (n) =>
    withSchema({ ...closed({ a: ref(0) }), $defs: named(n * 2, (at) => ref(at + 1)) }),
  'a chain of diamonds': (n) =>
    withSchema({ anyOf: [ref(0)], $defs: named(n / 50, (at) => ({ allOf: [ref(at + 1), ref(at + 1)] })) }),
  'branches that share a large definition': (n) =>
    withSchema({ anyOf: many(n / 5, () => ref(0)), $defs: { d0: closed(named(n, () => ({}))) } }),
  'a run of system messages': (n) => [
    '/messages',
    { messages: [user(), ...many(n, () => ({ role: 'system', content: 'Be brief.' }))] },
  ],
  'a run of user messages': (n) => [
    '/chat/completions',
    { messages: many(n, () => user([{ type: 'text', text: 'Hi' }])) },
  ],
  'a long list of items': (n) => ['/responses', { input: many(n, () => user()) }],
  'a choice among many tools': (n) => [
    '/responses',
    {
      input: 'Hi',
      tools: [{ type: 'namespace', name: 'n', tools: functions(n) }],
      tool_choice: { type: 'allowed_tools', tools: functions(n) },
    },
  ],
  'a random history': (n, random) => {
    const id = () => `call_${Math.floor(random() * 4)}`;
    const kinds = [
      () => user(),
      () => ({ role: 'system', content: 'Be brief.' }),
      () => ({ role: 'assistant', content: 'Yes.', reasoning_content: 'Hm.' }),
      () => ({ role: 'assistant', tool_calls: [{ id: id(), function: { name: 'f', arguments: '{}' } }] }),
      () => ({ role: 'tool', tool_call_id: id(), content: 'Sunny' }),
    ];
    return ['/chat/completions', { messages: many(n, () => kinds[Math.floor(random() * kinds.length)]()) }];
  },
};

test.each(Object.keys(SHAPES))(
  'four times %s costs about four times as much',
  { timeout: 60_000 },
  async (shape) => {
    const costs = [];
    for (const n of [400, 1600]) {
      const [path, fields] = SHAPES[shape](n, seededRandom(25));
      const bytes = Buffer.from(JSON.stringify({ model: 'm', max_tokens: 9, ...fields }));
      costs.push(await costOf(() => walk(path, bytes)));
    }
    expectLinear(costs);
  },
);

test.each(['/chat/completions', '/messages', '/responses'])(
  'so does four times an answer, read and written for %s',
  { timeout: 60_000 },
  async (path) => {
    const costs = [];
    for (const n of [400, 1600]) {
      const output = many(n, (at) => ({
        type: 'function_call',
        id: `fc_${at}`,
        call_id: `c${at}`,
        name: 'f',
        arguments: '{}',
      }));
      const call = {
        id: 'id',
        route: routes.get('chat'),
        body: Body.of({ model: 'm' }),
        headers: {},
        startedAt: 0,
      };
      costs.push(
        await costOf(() => {
          const reader = DIALECTS.responses.reader({ key: {}, body: call.body });
          const events = [
            ...output.flatMap((item) => reader.event({ type: 'response.output_item.done', item })),
            ...reader.event({ type: 'response.completed', response: { output } }),
          ];
          expect(ENDPOINTS.get(path).writer(call).whole(Answer.of(events))).toContain(`"c${n - 1}"`);
        }),
      );
    }
    expectLinear(costs);
  },
);

test('a request of too many values is refused unparsed, and can still be relayed', () => {
  const body = Body.parse(Buffer.from(`{"model":"m","tools":[${'{},'.repeat(1_000_000)}{}]}`));
  expect(() => body.get('tools')).toThrow(/over 1000000 keys and list items/);
  expect(body.with({ model: 'n' }).bytes().length).toBe(body.sourceLength);
});
