import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CALLERS } from '../../src/cli/rehearse/dialects.js';
import { anthropic } from '../providers/fakes/anthropic.js';
import { serve } from '../providers/fakes/fake.js';
import { gemini } from '../providers/fakes/gemini.js';
import { openai } from '../providers/fakes/openai.js';
import { scratchFolder, startCli } from '../support/process.js';
import { hangs, refuses, rejectsKey, startUpstream } from '../support/upstream.js';
import { fakeModel, picky } from './fake-model.js';

const KEY = 'sk-good-0123456789';
const ALL_OK = {
  stream: 'ok',
  tools: 'ok',
  reasoning: 'ok',
  image: 'ok',
  schema: 'ok',
  cache: 'ok',
  resume: 'ok',
};
const FREE = { input: 0, output: 0 };
const JSON_FROM_CHAT = ['--json', '--dialect', 'chat'];

/** Starts a server for each script. The route `chat` has them all, in order, unless the config has its own routes. */
async function rehearse(scripts, args, { target, route, provider, ...config } = {}) {
  const providers = {};
  const calls = {};
  for (const [name, script] of Object.entries(scripts)) {
    const upstream = await startUpstream(script);
    providers[name] = { base_url: upstream.url, keys: [KEY], endpoints: ['chat'], ...provider?.[name] };
    calls[name] = upstream.calls;
  }
  const targets = Object.keys(scripts).map((name) => ({
    provider: name,
    model: 'm',
    price: FREE,
    ...target?.[name],
  }));
  const routes = { chat: { targets, resume: true, retry: { attempts: 1 }, ...route } };
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify({ providers, routes, ...config }));
  const { exited, output, child } = startCli(['rehearse', ...args], { cwd });
  let stdout = '';
  child.stdout.on('data', (text) => {
    stdout += text;
  });
  const status = await exited;
  const report = args.includes('--json') ? JSON.parse(stdout) : {};
  const of = Object.fromEntries(report.targets?.map((review) => [review.target.split('/')[0], review]) ?? []);
  return { status, output: output(), stdout, report, of, calls, cwd };
}

const statuses = ({ results }, from = 'chat') =>
  Object.fromEntries(
    results.filter(({ dialect }) => dialect === from).map(({ ability, status }) => [ability, status]),
  );
const resultOf = ({ results }, ability, from = 'chat') =>
  results.find((result) => result.ability === ability && result.dialect === from);

test('able targets pass every task from every dialect, and nothing else is touched', async () => {
  const webhook = await startUpstream(refuses(500, 'No.'));
  const { status, of, calls, cwd } = await rehearse({ main: fakeModel(), spare: fakeModel() }, ['--json'], {
    target: { spare: { chaos: { rate: 1 } } },
    ledger: 'usage.db',
    recorder: 'calls.jsonl',
    notify: webhook.url,
    redis: `redis://${new URL(webhook.url).host}`,
  });

  for (const dialect of CALLERS.keys())
    expect([dialect, statuses(of.main, dialect), statuses(of.spare, dialect)]).toEqual([
      dialect,
      ALL_OK,
      ALL_OK,
    ]);
  expect([status, of.spare.can_stand_in]).toEqual([0, true]);
  expect(of.spare.results.flatMap(({ needed }) => needed)).toEqual([]);
  expect(calls.spare.some(({ text }) => text.includes('"toolu_'))).toBe(true);
  const connections = await new Promise((resolve) =>
    webhook.server.getConnections((_, count) => resolve(count)),
  );
  expect([readdirSync(cwd), webhook.calls, connections]).toEqual([['understudy.yaml'], [], 0]);
});

test('it is right about fakes that each lack one ability', async () => {
  const lacks = {
    stream: [{ stream: 'absent', resume: 'not_tried' }, 'provider'],
    tools: [{ tools: 'failed' }, 'model'],
    template: [{ tools: 'failed' }, 'provider'],
    parser: [{ tools: 'failed' }, 'model'],
    reasoning: [{ reasoning: 'absent' }, 'model'],
    image: [{ image: 'failed' }, 'model'],
    schema: [{ schema: 'failed' }, 'provider'],
    cache: [{ cache: 'absent' }, 'provider'],
    resume: [{ resume: 'failed' }, 'model'],
  };
  const fakes = Object.fromEntries(Object.keys(lacks).map((lack) => [lack, fakeModel(lack)]));
  const { status, of } = await rehearse({ main: fakeModel(), ...fakes }, [
    '--json',
    '--dialect',
    'chat,messages',
  ]);

  expect(status).toBe(1);
  for (const [lack, [found, fault]] of Object.entries(lacks)) {
    const [[ability, verdict]] = Object.entries(found);
    for (const from of ['chat', 'messages']) {
      expect([lack, statuses(of[lack], from)]).toEqual([lack, { ...ALL_OK, ...found }]);
      expect(resultOf(of[lack], ability, from)).toMatchObject({ fault, advice: expect.any(String) });
    }
    expect([lack, of[lack].gaps]).toEqual([lack, verdict === 'failed' ? [ability] : []]);
  }
  expect(resultOf(of.parser, 'tools').advice).toContain('repair_tool_calls');
});

test("the vendors' strict fakes refuse none of its requests, as primaries or as fallbacks", async () => {
  const fakes = {
    openai: await serve(openai),
    anthropic: await serve(anthropic),
    gemini: await serve(gemini),
  };
  onTestFinished(() => Promise.all(Object.values(fakes).map((fake) => fake.close())));
  const providers = Object.fromEntries(
    Object.entries(fakes).map(([name, { url }]) => [name, { base_url: url, keys: [KEY] }]),
  );
  providers.openai.endpoints = ['chat'];
  const ids = [
    'openai/gpt-4.1',
    'anthropic/claude-haiku-4-5',
    'anthropic/claude-opus-5-5',
    'gemini/gemini-3.6-flash',
  ];
  const routes = Object.fromEntries(ids.map((id, place) => [`route-${place}`, [id, ids.at(place - 1)]]));
  const { report } = await rehearse({}, ['--json', '--max-usd', '100'], { providers, routes });

  expect(Object.values(fakes).flatMap(({ refusals }) => refusals)).toEqual([]);
  // Their model tells one story whatever it is asked, so it fails every task.
  const results = report.targets.flatMap(({ results }) => results);
  expect(results).toHaveLength(ids.length * 2 * CALLERS.size * Object.keys(ALL_OK).length);
  expect(results.filter(({ status, http_status }) => status !== 'failed' || http_status)).toEqual([]);
});

test('a provider that hangs is given up on at --timeout', async () => {
  const { status, of } = await rehearse({ hung: hangs }, [...JSON_FROM_CHAT, '--timeout', '200ms']);
  expect([status, statuses(of.hung).stream, statuses(of.hung).tools]).toEqual([1, 'error', 'not_tried']);
});

test('an echo passes nothing', async () => {
  const { of } = await rehearse({ echo: fakeModel('sense') }, JSON_FROM_CHAT);
  expect(new Set(Object.values(statuses(of.echo)))).toEqual(new Set(['failed']));
});

test('what the config rules out, the route does not use, or the primary lacks too is no failure', async () => {
  const { status, of, calls } = await rehearse(
    {
      main: fakeModel('schema'),
      blind: fakeModel('image'),
      loose: fakeModel('schema'),
      jumpy: fakeModel('resume'),
    },
    JSON_FROM_CHAT,
    { target: { blind: { capabilities: { vision: false } } }, route: { resume: false } },
  );
  expect([status, statuses(of.blind).image, statuses(of.loose).schema, statuses(of.jumpy).resume]).toEqual([
    0,
    'ruled_out',
    'failed',
    'failed',
  ]);
  expect(calls.blind.filter(({ text }) => text.includes('image_url'))).toEqual([]);
});

test('it says what a target needed', async () => {
  const tooLong = refuses(
    400,
    "This model's maximum context length is 1024 tokens. However, your messages resulted in 1500 tokens.",
  );
  const { status, of } = await rehearse(
    {
      main: fakeModel(),
      unions: picky(({ text }) => text.includes('"anyOf":')),
      small: picky(({ text }) => text.length > 4000, tooLong),
      known: fakeModel(),
    },
    JSON_FROM_CHAT,
    { target: { main: { context_window: 200_000 }, known: { context_window: 8192 } } },
  );
  expect([status, statuses(of.unions), statuses(of.small)]).toEqual([0, ALL_OK, ALL_OK]);
  expect(resultOf(of.unions, 'tools')).toMatchObject({
    simplifications: ['schema_unions'],
    needed: [expect.stringContaining('a union in a schema')],
  });
  expect(resultOf(of.small, 'cache').needed).toEqual([expect.stringContaining('context_window: 1024')]);
  expect(of.known.note).toContain('8,192 tokens against 200,000');
});

test('it tells whose fault a refusal or an error is', async () => {
  let images = 0;
  const { status, of, calls } = await rehearse(
    {
      dead: rejectsKey,
      keyless: fakeModel(),
      blind: picky(({ text }) => text.includes('image_url'), refuses(500, 'No projector is loaded.')),
      // It takes the image as a chat caller wrote it, and refuses its translation.
      translated: picky(({ text }) => text.includes('image_url') && ++images > 1),
      partial: picky(({ path }) => path.endsWith('/responses'), refuses(400, 'No.')),
    },
    ['--json', '--dialect', 'chat', '--dialect', 'responses'],
    {
      provider: {
        keyless: { keys: undefined, key_file: 'missing.key' },
        partial: { endpoints: ['chat', 'responses'] },
      },
    },
  );
  expect(status).toBe(1);
  expect(resultOf(of.dead, 'stream')).toMatchObject({
    status: 'error',
    fault: 'provider',
    advice: 'Replace this key.',
  });
  expect(resultOf(of.keyless, 'stream').advice).toContain('key_file');
  expect([calls.dead.length, calls.keyless.length]).toEqual([1, 0]);
  expect(resultOf(of.blind, 'image')).toMatchObject({
    status: 'failed',
    fault: 'provider',
    http_status: 500,
  });
  expect(of.blind.gaps).toEqual(['image']);
  expect(resultOf(of.translated, 'image', 'responses')).toMatchObject({ status: 'error', fault: 'proxy' });
  expect(resultOf(of.partial, 'stream', 'responses')).toMatchObject({
    status: 'ok',
    simplifications: ['api'],
  });
});

test("the table has the provider's words, and --json has neither them nor a key", async () => {
  const rude = (call, response) => refuses(400, `\u001b[2JPrivate words for ${call.key}`)(call, response);
  const scripts = () => ({ main: fakeModel(), spare: picky(({ text }) => text.includes('image_url'), rude) });
  const [table, json] = await Promise.all([
    rehearse(scripts(), ['--dialect', 'chat']),
    rehearse({ ...scripts(), echo: fakeModel('sense') }, JSON_FROM_CHAT),
  ]);
  expect(table.output.replace(/\d+ ms.*/g, 'N ms').split('\n')).toEqual([
    'This should cost about $0.00. It stops at $1.00 (--max-usd).',
    '',
    'ROUTE  TARGET   FROM  STREAM  TOOLS  REASONING  IMAGE  SCHEMA  CACHE  RESUME  SPEED',
    'chat   main/m   chat  ok      ok     ok         ok     ok      ok     ok      N ms',
    'chat   spare/m  chat  ok      ok     ok         FAIL   ok      ok     ok      N ms',
    '',
    'main/m, on chat, is the primary.',
    '',
    'spare/m, on chat, cannot stand in: image.',
    '  image: It refused the request. The provider is at fault.',
    '    ↳ 400: Private words for [redacted]',
    '    Use another model, or set `capabilities: { vision: false }` so that such requests skip this one.',
    '',
    'It cost $0.00.',
    '',
  ]);
  expect(json.stdout).not.toMatch(/Private|sk-good|127\.0\.0\.1|Mira/);
});

test('it stops before --max-usd, also for a target with no price, and still tries one that is free', async () => {
  const { status, report, of, output, calls } = await rehearse(
    { unpriced: fakeModel(), free: fakeModel() },
    [...JSON_FROM_CHAT, '--max-usd', '0.055'],
    { target: { unpriced: { price: undefined } } },
  );
  expect(output).toMatch(/should cost about \$0\.\d\d\..*\n.*no `price`.*unpriced\/m/);
  expect([status, report.stopped_at_max_usd, of.unpriced.can_stand_in]).toEqual([1, true, undefined]);
  expect(statuses(of.unpriced)).toMatchObject({ stream: 'ok', resume: 'over_budget' });
  expect(report.spent_usd).toSatisfy((usd) => usd > 0 && usd <= 0.055);
  expect(calls.unpriced.length).toBeLessThan(calls.free.length);
  expect(statuses(of.free)).toEqual(ALL_OK);
});

test("a pattern needs a model's name, a caller's own login is not tried, and a shared target is tried once", async () => {
  const run = (...args) =>
    rehearse({ a: fakeModel(), b: fakeModel(), own: fakeModel() }, [...JSON_FROM_CHAT, ...args], {
      provider: { a: { endpoints: ['chat', 'embeddings'] }, own: { keys: undefined, auth: 'caller' } },
      routes: { 'big-*': ['a/big-*', 'b/m'], plan: ['own/m', 'b/m'], vectors: ['a/text-embedding-3-small'] },
    });
  const [bare, named, one] = await Promise.all([run(), run('--model', 'big-2'), run('big-3')]);
  const verdicts = ({ report }) =>
    report.targets.map(({ target, can_stand_in }) => `${target} ${can_stand_in}`);

  expect(bare.report.targets.map(({ note }) => note)).toEqual([
    expect.stringContaining('--model'),
    undefined,
    expect.stringContaining("the caller's own credential"),
    undefined,
    expect.stringContaining('no conversation'),
  ]);
  expect([bare.status, bare.calls.a, bare.calls.own]).toEqual([0, [], []]);
  expect(bare.calls.b).toHaveLength(one.calls.b.length);
  expect(verdicts(named)[0]).toBe('a/big-2 true');
  expect(verdicts(one)).toEqual(['a/big-3 true', 'b/m true']);
});

test.each([
  [['nowhere'], 'The routes are: chat'],
  [['--dialect', 'embeddings'], 'is not one of chat, '],
  [['--model', 'other'], 'no pattern'],
  [['--max-usd', 'lots'], 'Give a number of dollars'],
])('%j is an error that names the cause, and nothing is sent', async (args, words) => {
  const { status, output, calls } = await rehearse({ main: fakeModel() }, args);
  expect([status, output, calls.main]).toEqual([1, expect.stringContaining(words), []]);
});
