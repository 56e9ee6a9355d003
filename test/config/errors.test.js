import { expect, it } from 'vitest';
import { load, refusal } from './support.js';

const provider = (fields) => `providers:\n  p: { base_url: "http://h", ${fields} }`;
const route = (fields) => `routes:\n  r: { targets: [ollama/m], ${fields} }`;
const target = (fields) => `routes:\n  r: [{ provider: ollama, model: m, ${fields} }]`;
const top = (line) => `routes: { r: [ollama/m] }\n${line}`;

it.each([
  [top('ledgr: x'), 'unknown key "ledgr". Did you mean "ledger"?'],
  [provider('api_key: x'), 'Did you mean "keys"?'],
  [provider('baseUrl: x'), 'Did you mean "base_url"?'],
  [provider('type: antropic'), 'Did you mean "anthropic"?'],
  [provider('keys: "${NOPE}"'), 'the variable NOPE is not set'],
  [provider('keys: "${EMPTY}"'), 'the variable EMPTY is empty'],
  [provider('keys: "${A-b}"'), 'starts no variable'],
  [provider('keys: $OPENAI_API_KEY'), 'Write it as "${NAME}"'],
  [provider('keys: "“a”"'), 'no HTTP header may hold'],
  [provider('keys: a, key_file: b'), 'has `keys` and `key_file`. Keep one.'],
  [provider('key_command: get key'), 'a list of arguments'],
  [provider('key_refresh: 1m'), 'need a `key_file` or a `key_command`'],
  [provider('ca: absent.pem'), 'providers.p.ca: there is no such file'],
  [provider('rpm: "${WORD}"'), 'expected a whole number, but found text'],
  [provider('headers: { Content-Length: 1 }'), 'the proxy sets this header'],
  ['providers:\n  p: { base_url: "localhost:8080" }', 'not an http or https URL'],
  ['providers:\n  anthropc: { base_url: "http://h" }', 'Add `type: anthropic`'],
  ['providers:\n  opnai:', 'Did you mean "openai"?'],
  ['providers:\n  a/b: { base_url: "http://h" }', 'cannot hold a slash or a space'],
  ['providers:\n  groq:', 'Set GROQ_API_KEY'],
  ['providers:\n  azure: { keys: a }', 'AZURE_OPENAI_ENDPOINT'],
  ['routes:\n  r: [groq/m]', 'Set GROQ_API_KEY'],
  ['routes:\n  r: [gpt-4.1]', 'the target "gpt-4.1" names no provider'],
  ['routes:\n  r: [olama/m]', 'no provider is named "olama". Did you mean "ollama"?'],
  ['routes:\n  r: [{ model: m }]', 'routes.r[0].provider: missing'],
  [
    'routes:\n  r: [{ group: [ollama/m, ollama/] }]',
    'routes.r[0].group[1]: the target "ollama/" names no model',
  ],
  ['routes:\n  r: ollama/m', 'Put it in [ ]'],
  ['routes:\n  r: []', 'empty'],
  [target('params: { stream: true }'), 'params.stream: cannot be set here'],
  [target('chaos: { rate: 20 }'), 'Write 1 or less'],
  [target('capabilities: [tool]'), 'Did you mean "tools"?'],
  [route('hedge: 300'), '300 has no unit. Write "300s" or "300ms".'],
  [route('hedge: soon'), 'not a duration'],
  [route('timeouts: { total: 24d }'), 'under 24 days'],
  [route('timeouts: { idle: 0 }'), 'leaves no time'],
  [route('compression: sumary'), 'Did you mean "summary"?'],
  [route('continuation: true'), 'expected a whole number or false, but found true'],
  [route('summary_route: cheap'), 'no route is named "cheap"'],
  [route('cache: { semantic: { route: embed } }'), 'no route is named "embed"'],
  [route('stale_if_error: 1h'), 'need a cache'],
  ...['Authorization', 'cookie', 'x-goog-api-key', 'OpenAI-Organization', 'openai-project', 'host'].map(
    (name) => [top(`forward_headers: [${name}]`), 'never go upstream'],
  ),
  [top('forward_headers: [transfer-encoding]'), 'the proxy sets this header'],
  [top('clients: { a: { key: k }, b: { key: k } }'), 'clients.b.key: the same key as the client "a"'],
  [top('clients: { a: { key: 0123 } }'), 'Put it in quotes'],
  [top('clients: { a: { key: k, routes: [q] } }'), 'no route is named "q"'],
  [top('clients: { a: { key: k, budget: { usd: 1, per: day } } }'), 'a budget needs a ledger'],
  [top('limits: { max_body: big }'), 'not a size'],
  [top('redis: localhost:6379'), 'not a Redis URL'],
  [top('cors: example.com'), 'not an origin'],
  [top('routes: {}'), 'the key "routes" appears twice'],
  [top('recorder: true'), 'Its settings turn it on'],
  [route('cache: true'), 'Its settings turn it on'],
  [top('cors: *'), 'Write "*", in quotes'],
  [top('cors: *origins'), 'no anchor'],
  [top('admin_key: "open\ndrain: 1s\n'), 'a quote'],
  [top('defaults: &a { retry: *a }'), 'contains itself'],
  [provider('keys: ${KEY}'), 'a variable needs quotes'],
  ['providers:\n\tollama:', 'Use spaces'],
  [top('drain:\u00a01s'), 'no-break space'],
  ['# old line ends\rroutes: { r: [] }', 'routes.r: empty'],
])('names the line, the cause and nothing else for %j', async (yaml, cause) => {
  const lines = (await refusal(load(yaml, { EMPTY: '', WORD: 'many' }))).split('\n');
  expect(lines).toEqual([expect.stringContaining(cause)]);
  expect(lines[0]).toMatch(/^understudy\.yaml:2: /);
});

it('lists every mistake of a file at once, in order', async () => {
  const message = await refusal(
    load(`providers:
  openai: { keys: "\${NOPE}" }
routes:
  chat:
    targets:
      - gpt-4.1
      - opnai/gpt-4.1
      - { provider: openai, model: m, price: { input: 1 } }
    retyr: { attempts: 2 }
    hedge: 30
  broken: 5
clients:
  web: { key: k, routes: [broken, caht] }
`),
  );
  expect(message.match(/(?<=^understudy\.yaml:)\d+/gm).map(Number)).toEqual([2, 6, 7, 8, 9, 10, 11, 13]);
});

it('points at the anchor for a mistake that a merge brings in', async () => {
  const message = await refusal(
    load('defaults: &base\n  hedge: 1\nroutes:\n  r:\n    <<: *base\n    targets: [ollama/m]'),
  );
  expect(message).toContain('understudy.yaml:2: routes.r.hedge');
});

it.each([
  'providers:\n  p: { base_url: "https://me:hunter2@h" }',
  'providers:\n  openai: { keys: first,hunter2 }',
  'providers:\n  openai: { keys:hunter2 }',
  'providers:\n  openai: hunter2',
  'providers:\n  openai: { api_key: hunter2 }',
  'providers:\n  openai:\n    keys: "hunter2',
  'providers:\n  openai:\n    keys: *hunter2',
  'providers:\n  openai:\n    keys: !hunter2',
  'providers:\n  openai:\n    keys: |hunter2',
  'providers:\n  openai:\n    keys: "a" hunter2',
  'providers:\n  openai:\n    keys: "hunter2é"',
  'providers:\n  openai: { keys: "${hunter2!}" }',
  'providers:\n  openai: { type: "${KEY}", rpm: "${KEY}" }',
  'providers:\n  openai: { headers: { Authorization:Bearer hunter2 } }',
  'routes: { r: ["${KEY}"] }',
  'redis: "http://:hunter2@h"',
  'clients: { a: { key: hunter2 }, b: { key: hunter2 } }',
])('repeats no secret from %j', async (yaml) => {
  expect(await refusal(load(yaml, { KEY: 'sk-hunter2' }))).not.toContain('hunter2');
});
