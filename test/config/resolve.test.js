import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ConfigError, resolveConfig } from '../../src/config/index.js';
import { folderWith, secretsOf } from './support.js';

const MB = 1024 * 1024;
const local = { base_url: 'http://127.0.0.1:8080/v1' };
const resolve = (input, env = {}, baseDir = '/etc/app') =>
  resolveConfig({ providers: { local }, ...input }, { env, baseDir });
const providerOf = (spec, env) => resolve({ providers: { p: spec } }, env).providers.get('p');
const routeOf = (route, top, env) =>
  resolve({ routes: { chat: { targets: ['local/m'], ...route } }, ...top }, env).routes.get('chat');
const targetOf = (target, env) =>
  routeOf({ targets: [{ provider: 'local', model: 'm', ...target }] }, {}, env).targets[0];

describe('providers', () => {
  it("gives an empty entry its preset's address and usual variable", () => {
    const config = resolve({ providers: { openai: null } }, { OPENAI_API_KEY: 'a, b' });
    expect(config.providers.get('openai')).toMatchObject({
      type: 'openai',
      origin: 'https://api.openai.com',
      basePath: '/v1',
      keyOrder: 'round_robin',
      limits: undefined,
    });
    expect(secretsOf(config, 'openai')).toEqual(['a', 'b']);
  });

  it('never sends the usual key to another host', () => {
    const env = { OPENAI_API_KEY: 'real' };
    expect(secretsOf(resolve({ providers: { openai: local } }, env), 'openai')).toEqual(['']);
    expect(secretsOf(resolve({}, env), 'local')).toEqual(['']);
    expect(providerOf({ base_url: 'http://api.openai.com/v1' }, env).keys[0].secret).toBe('');
    expect(providerOf({ base_url: 'https://api.openai.com/v1' }, env).keys[0].secret).toBe('real');
  });

  it("takes Azure's key and address from its variables", () => {
    const env = { AZURE_OPENAI_API_KEY: 'az', AZURE_OPENAI_ENDPOINT: 'https://one.example/' };
    expect(providerOf({ type: 'azure' }, env)).toMatchObject({
      origin: 'https://one.example',
      keys: [{ secret: 'az' }],
    });
    expect(providerOf({ type: 'azure', base_url: 'https://two.example' }, env)).toMatchObject({
      origin: 'https://two.example',
      keys: [{ secret: 'az' }],
    });
  });

  it.each([
    [' http://h:1/v1/ ', '/v1', ''],
    ['http://h:1', '', ''],
    ['http://h:1//v1/chat/completions/', '/v1', ''],
    ['http://h:1/d/x/chat/completions?api-version=1', '/d/x', '?api-version=1'],
  ])('reads the base_url %j', (base_url, basePath, query) => {
    expect(providerOf({ base_url })).toMatchObject({ origin: 'http://h:1', basePath, query });
  });

  it.each([{ keys: ' a,b\r\na,' }, { keys: ['a, b', 'b'] }, { key: 'a,b' }])(
    'splits, trims and de-duplicates %j',
    (keys) => {
      expect(providerOf({ ...local, ...keys }).keys.map((key) => key.secret)).toEqual(['a', 'b']);
    },
  );

  it('leaves keys from a file or a command to be loaded later', () => {
    expect(providerOf({ type: 'openai', key_file: 'key' })).toMatchObject({
      keys: [],
      keySource: { kind: 'file', path: '/etc/app/key', refreshMs: 60_000 },
    });
    expect(providerOf({ type: 'openai', key_command: ['get', ' x'] }).keySource).toEqual({
      kind: 'command',
      argv: ['get', ' x'],
      cwd: '/etc/app',
      timeoutMs: 10_000,
      refreshMs: 300_000,
    });
  });

  it('reads a certificate from a file or inline', () => {
    const pem = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----';
    const folder = folderWith({ 'ca.pem': pem });
    expect(providerOf({ ...local, ca: join(folder, 'ca.pem') }).ca).toBe(pem);
    expect(providerOf({ ...local, ca: pem }).ca).toBe(pem);
  });

  it('carries headers, limits and endpoints', () => {
    expect(providerOf({ ...local, headers: { 'X-Team': 7 }, rpm: 5, endpoints: ['chat'] })).toMatchObject({
      headers: { 'x-team': '7' },
      limits: { rpm: 5, tpm: undefined },
      endpoints: ['chat'],
    });
  });

  it('adds the presets that targets name', () => {
    const config = resolveConfig(
      { routes: { chat: ['groq/a', 'ollama/b'] } },
      { env: { GROQ_API_KEYS: 'g' } },
    );
    expect([secretsOf(config, 'groq'), secretsOf(config, 'ollama')]).toEqual([['g'], ['']]);
  });
});

describe('routes', () => {
  it('fills in the defaults', () => {
    expect(routeOf({})).toMatchObject({
      retry: { attempts: 3, baseDelayMs: 250, maxWaitMs: 2000, patienceMs: 30_000 },
      timeouts: {
        connectMs: 5000,
        firstTokenMs: 120_000,
        firstTokenIsStrict: false,
        idleMs: 120_000,
        responseMs: 600_000,
        totalMs: 900_000,
      },
      breaker: { failures: 5, cooldownMs: 30_000 },
      heartbeatMs: 15_000,
      repairParams: true,
      continuation: 0,
      resume: false,
      hedgeMs: undefined,
      cache: undefined,
    });
  });

  it('merges `defaults` field by field', () => {
    const defaults = { retry: { attempts: 9, patience: '1m' }, timeouts: { first_token: '1.5s' } };
    expect(routeOf({ retry: { attempts: 2 }, timeouts: { idle: '1h' } }, { defaults })).toMatchObject({
      retry: { attempts: 2, patienceMs: 60_000 },
      timeouts: { firstTokenMs: 1500, firstTokenIsStrict: true, idleMs: 3_600_000 },
    });
  });

  it('turns a default off with false', () => {
    const defaults = {
      hedge: '1s',
      continuation: 3,
      compression: 'auto',
      reasoning: 'field',
      cache: { ttl: '1m' },
      heartbeat: '1s',
      retry: { attempts: 9 },
    };
    const off = Object.fromEntries(Object.keys(defaults).map((name) => [name, false]));
    expect(routeOf({}, { defaults })).toMatchObject({ hedgeMs: 1000, continuation: 3, compression: 'auto' });
    expect(routeOf(off, { defaults })).toMatchObject({
      hedgeMs: undefined,
      continuation: 0,
      compression: undefined,
      reasoning: undefined,
      cache: undefined,
      heartbeatMs: 0,
      retry: { attempts: 1 },
    });
  });

  it('takes stale_if_error and semantic inside `cache` or beside it', () => {
    const extras = { stale_if_error: '30d', semantic: { route: 'chat', threshold: 0.9 } };
    const cache = { ttlMs: 60_000, staleIfErrorMs: 30 * 86_400_000, semantic: extras.semantic };
    expect(routeOf({ cache: { ttl: '1m', ...extras } }).cache).toEqual(cache);
    expect(routeOf({ cache: { ttl: '1m' }, ...extras }).cache).toEqual(cache);
    expect(routeOf({ semantic: false }, { defaults: { cache: { ttl: '1m', ...extras } } }).cache).toEqual({
      ...cache,
      semantic: undefined,
    });
  });

  it('flattens groups, whose members share a place', () => {
    const heavy = { provider: 'local', model: 'b', weight: 3 };
    const { targets } = routeOf({
      targets: ['local/org/a', { group: [heavy, 'local/c'] }, ['local/d', 'local/d']],
    });
    expect(targets.map(({ model, priority, weight }) => `${priority} ${model} ${weight}`)).toEqual([
      '0 org/a 1',
      '1 b 3',
      '1 c 1',
      '2 d 1',
      '2 d 1',
    ]);
  });

  it('reads a list of capabilities as exactly those, and a map as only those', () => {
    expect(targetOf({ capabilities: ['tools'] }).capabilities).toEqual({
      tools: true,
      vision: false,
      json_schema: false,
    });
    expect(targetOf({ capabilities: { vision: false } }).capabilities).toEqual({ vision: false });
  });

  it('prices cached input as input unless told', () => {
    expect(targetOf({ price: { input: 2, output: 8 } }).price).toEqual({
      input: 2,
      cachedInput: 2,
      output: 8,
    });
  });

  it('gives a target what its provider, its route and the top set', () => {
    const providers = { local: { ...local, forward_headers: ['X-C', 'x-a'], requires_finish_reason: false } };
    const [target] = routeOf({ forward_headers: 'x-b' }, { providers, forward_headers: ['x-a'] }).targets;
    expect(target).toMatchObject({ forwardHeaders: ['x-a', 'x-b', 'x-c'], requiresFinishReason: false });
  });

  it('gives each provider a direct route with the defaults', () => {
    expect(resolve({ defaults: { resume: true } }).directRoutes.get('local')).toMatchObject({
      name: 'direct',
      resume: true,
      targets: [{ id: 'local/*', label: 'other' }],
    });
  });
});

describe('the top level', () => {
  it('reads sizes, and leaves room to buffer two of the largest bodies', () => {
    expect(resolve({}).limits).toMatchObject({ maxBody: 32 * MB, maxBuffered: 256 * MB });
    expect(resolve({ limits: { max_body: '1GB', max_event: '512 kb', max_held: 100 } }).limits).toMatchObject(
      { maxBuffered: 2048 * MB, maxEvent: MB / 2, maxHeld: 100 },
    );
  });

  it("resolves paths from the config's folder", () => {
    expect(
      resolve({
        ledger: 'usage.db',
        recorder: { path: '/r.jsonl', record: 'failures' },
        redis: 'rediss://h',
      }),
    ).toMatchObject({
      ledger: { path: '/etc/app/usage.db', keepDays: 90 },
      recorder: { path: '/r.jsonl', record: 'failures', maxSize: 64 * MB, maxFiles: 5 },
      redis: { url: 'rediss://h', prefix: 'understudy' },
    });
  });

  it('spells origins as a browser does', () => {
    expect(resolve({ cors: 'https://App.example:443/, *' }).cors).toEqual(['https://app.example', '*']);
  });

  it('lets clients ask for provider/model only when told', () => {
    const clients = { a: { key: 'a' }, b: { key: 'b', direct: false } };
    expect(resolve({ clients }).clients.map((client) => client.direct)).toEqual([false, false]);
    expect(resolve({ clients, direct: true }).clients.map((client) => client.direct)).toEqual([true, false]);
  });
});

describe('variables', () => {
  it('gives numbers and booleans, yet keeps a numeric key as text', () => {
    const env = { N: '007', ON: 'True', OFF: 'false' };
    const route = routeOf(
      { retry: { attempts: '${N}' }, resume: '${ON}', hedge: '${OFF}' },
      { providers: { local: { ...local, keys: '${N}' } } },
      env,
    );
    expect(route).toMatchObject({ retry: { attempts: 7 }, resume: true, hedgeMs: undefined });
    expect(route.targets[0].provider.keys[0].secret).toBe('007');
  });

  it('takes defaults and escapes, and does not expand what a variable holds', () => {
    const { systemPrompt } = targetOf(
      { system_prompt: '${A:-x} ${EMPTY:-y} $${B} ${C} $5\n' },
      { EMPTY: '', C: '${A}$&' },
    );
    expect(systemPrompt).toBe('x y ${B} ${A}$& $5\n');
  });

  it('types a variable in params by its spelling, and leaves the rest as written', () => {
    const { params } = targetOf(
      { params: { temperature: '${T}', stop: ['\n', '1'], seed: null } },
      { T: '0.5' },
    );
    expect(params).toEqual({ temperature: 0.5, stop: ['\n', '1'], seed: null });
  });

  it('leaves out a setting whose optional variable is unset', () => {
    expect(resolve({ redis: '${REDIS_URL:-}' }).redis).toBeUndefined();
  });

  it('does not change its input', () => {
    const input = { providers: { local: { ...local, rpm: '${N}' } } };
    resolveConfig(input, { env: { N: '1' } });
    expect(input.providers.local.rpm).toBe('${N}');
  });
});

it('gives a config or a ConfigError, whatever value is put wherever', () => {
  const places = [
    (value) => value,
    (value) => ({ providers: { p: value, constructor: value } }),
    (value) => ({ routes: { r: value, s: [value], t: [[value]], u: { targets: [{ group: value }] } } }),
    (value) => ({
      routes: { r: { targets: [{ provider: 'ollama', model: 'm', params: value }], cache: value } },
    }),
    (value) => ({ defaults: { hedge: value }, clients: { c: value }, redis: value, cors: value }),
  ];
  const property = fc.property(
    fc.constantFrom(...places),
    fc.jsonValue({ maxDepth: 3 }),
    (priority, value) => {
      try {
        expect(resolveConfig(priority(value), { env: {} }).providers.size).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toBeInstanceOf(ConfigError);
        expect(error.message).toMatch(/\w/);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it.each([
  [{}, {}, false],
  [{ ledger: 'usage.db' }, {}, true],
  [{}, { price: { input: 1, output: 1 } }, true],
  [{ ledger: 'usage.db', providers: { local: { ...local, stream_usage: false } } }, {}, false],
])('with %j and a target with %j, asking streams for usage is %s', (top, target, asks) => {
  const { targets } = routeOf({ targets: [{ provider: 'local', model: 'm', ...target }] }, top);
  expect(targets[0].provider.streamUsage).toBe(asks);
});

it.each([
  [{}, { resume: false, storeMs: undefined }],
  [
    { resume: true, store: '1h' },
    { resume: true, storeMs: 3_600_000 },
  ],
  [
    { resume: 'text', store: false },
    { resume: 'text', storeMs: undefined },
  ],
])('reads the route settings %j', (settings, resolved) => {
  expect(routeOf(settings)).toMatchObject(resolved);
});
