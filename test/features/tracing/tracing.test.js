import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, scratchFolder, startServing } from '../../support/process.js';
import { startChain } from '../../support/proxy.js';
import { answers, hangs, refuses, startUpstream } from '../../support/upstream.js';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const PARENT = '00f067aa0ba902b7';
const inTrace = (flags = '01') => ({ headers: { traceparent: `00-${TRACE}-${PARENT}-${flags}` } });
const [SERVER, CLIENT, ERROR] = [2, 3, 2];

const unwrapped = ({ arrayValue, ...value }) => arrayValue?.values.map(unwrapped) ?? Object.values(value)[0];
const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, unwrapped(value)]));

/** An OTLP receiver on loopback. `spans` reads what came as JSON. */
async function startCollector(reply = (response) => response.end()) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ path: request.url, headers: request.headers, bytes: await buffer(request) });
    reply(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const spans = () =>
    posts
      .flatMap(({ bytes }) => JSON.parse(bytes).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans
          .flatMap((scope) => scope.spans)
          .map((span) => ({
            ...span,
            attributes: plain(span.attributes),
            resource: plain(resource.attributes),
          })),
      );
  return { url: `http://127.0.0.1:${server.address().port}`, posts, spans };
}

async function startTraced({ scripts = { a: answers('Hi') }, env, reply } = {}) {
  const collector = await startCollector(reply);
  const usual = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const chain = await startChain(scripts, { options: { env: { ...usual, ...env?.(collector) } } });
  const lines = (msg) => chain.proxy.logs.filter((line) => line.msg === msg);
  return { ...chain, ...collector, lines };
}

test("a request is a span in its caller's trace, with a child for each attempt and no prompt", async () => {
  const secret = 'the plans for the merger are in the blue folder';
  const a = refuses(401, `Incorrect API key sk-a-0123456789 for "${secret}"`, {
    headers: { 'x-request-id': 'up_1' },
  });
  const { proxy, spans, posts, lines } = await startTraced({
    scripts: { a, b: answers('A private answer') },
  });
  const before = Date.now();
  const reply = await proxy.chat(
    {
      stream: true,
      stream_options: { include_usage: true },
      user: 'u-7',
      messages: [{ role: 'user', content: secret }],
    },
    inTrace(),
  );
  await proxy.close();

  const [failed, served, request] = spans();
  expect(request).toMatchObject({ name: 'chat chat', kind: SERVER, traceId: TRACE, parentSpanId: PARENT });
  expect(request.resource['service.name']).toBe('understudy');
  expect(request.attributes).toEqual({
    'understudy.request_id': reply.headers['x-request-id'],
    'understudy.route': 'chat',
    'understudy.outcome': 'success',
    'understudy.served_by': 'b/b-model',
    'user.id': 'u-7',
  });
  const child = { kind: CLIENT, traceId: TRACE, parentSpanId: request.spanId };
  expect(failed).toMatchObject({ ...child, name: 'chat a-model', status: { code: ERROR } });
  expect(failed.attributes).toMatchObject({
    'error.type': 'auth',
    'http.response.status_code': 401,
    'understudy.upstream_id': 'up_1',
  });
  expect(served).toMatchObject({ ...child, name: 'chat b-model', status: { code: 0 } });
  expect(served.attributes).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': 'b-model',
    'gen_ai.response.id': reply.events[0].id,
    'gen_ai.response.model': reply.events[0].model,
    'gen_ai.response.finish_reasons': ['stop'],
    'gen_ai.response.time_to_first_chunk': expect.any(Number),
    'gen_ai.usage.input_tokens': 12,
    'gen_ai.usage.output_tokens': 8,
    'server.address': '127.0.0.1',
  });
  const times = [request, failed, served].map((span) => Number(span.startTimeUnixNano) / 1e6);
  times.push(...[served, request].map((span) => Number(span.endTimeUnixNano) / 1e6));
  expect(times).toEqual(times.toSorted((x, y) => x - y));
  expect(Math.abs(times[0] - before)).toBeLessThan(60_000);
  expect(posts.map(({ bytes }) => bytes).join()).not.toMatch(/merger|private|sk-a/);
  expect(lines('request')).toMatchObject([{ trace_id: TRACE }]);
});

test('a request with no valid parent starts a trace, even if it fails or is turned away', async () => {
  const { proxy, spans, lines } = await startTraced({ scripts: { a: refuses(402, 'Payment required.') } });
  await proxy.chat({}, { headers: { traceparent: 'nonsense' } });
  await proxy.chat({ model: 'unknown' });
  await proxy.close();
  const roots = spans().filter(({ parentSpanId }) => !parentSpanId);
  expect(roots).toMatchObject([
    { name: 'chat chat', status: { code: ERROR } },
    { name: 'refused', attributes: { 'understudy.status': 404 } },
  ]);
  expect(lines('request').map((line) => line.trace_id)).toEqual(roots.map(({ traceId }) => traceId));
});

test("the caller's choice to sample is followed, and OTEL_TRACES_SAMPLER decides for the rest", async () => {
  const env = () => ({ OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0' });
  const { proxy, spans, lines } = await startTraced({ env });
  for (const init of [inTrace('00'), {}, inTrace()]) await proxy.chat({}, init);
  await proxy.close();
  expect(spans()).toHaveLength(2);
  expect(lines('request').map((line) => line.trace_id)).toEqual([TRACE, undefined, TRACE]);
});

test('the endpoint for traces, the headers and the resource are those of the standard variables', async () => {
  const { proxy, spans, posts } = await startTraced({
    env: ({ url }) => ({
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/own/path`,
      OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20abc=,x-team=ml',
      OTEL_SERVICE_NAME: 'gateway',
      OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=staging',
    }),
  });
  expect(process.env.OTEL_SERVICE_NAME).not.toBe('gateway');
  await proxy.chat();
  await proxy.close();
  expect(posts).toMatchObject([
    { path: '/own/path', headers: { authorization: 'Basic abc=', 'x-team': 'ml' } },
  ]);
  expect(spans()[0].resource).toMatchObject({
    'service.name': 'gateway',
    'deployment.environment.name': 'staging',
  });
});

test.each([
  [{ OTEL_SDK_DISABLED: 'TRUE' }, undefined],
  [{ OTEL_TRACES_EXPORTER: 'none' }, undefined],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /grpc is not supported.*4318/],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'no scheme' }, /not an http or https URL/],
])('with %o the proxy serves, and exports nothing', async (variables, cause) => {
  const { proxy, posts, lines } = await startTraced({ env: () => variables });
  expect((await proxy.chat()).text).toBe('Hi');
  await proxy.close();
  expect(posts).toEqual([]);
  expect(lines('tracing is off')).toMatchObject(cause ? [{ cause: expect.stringMatching(cause) }] : []);
});

test('a collector that refuses is logged once', async () => {
  const env = () => ({ OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1' });
  const { proxy, posts, lines } = await startTraced({
    env,
    reply: (response) => response.writeHead(401).end(),
  });
  await proxy.chat();
  await eventually(() => expect(posts).toHaveLength(2));
  await proxy.close();
  expect(lines('spans lost')).toMatchObject([{ cause: '401' }]);
});

/** Serves one request with the built command and stops it. Its output ends with whether it loaded the SDK. */
async function serveOnce(dotEnv) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, '.env'), dotEnv);
  const report =
    "console.log('sdk loaded:', Object.keys(require.cache).some((file) => file.includes('opentelemetry/core')))";
  writeFileSync(join(cwd, 'report.cjs'), `process.on('exit', () => ${report})`);
  const { url } = await startUpstream(answers('Hi'));
  const config = { providers: { a: { base_url: url } }, routes: { chat: ['a/a-model'] } };
  const proxy = await startServing(config, { cwd, env: { NODE_OPTIONS: '--require ./report.cjs' } });
  await proxy.chat({}, inTrace());
  proxy.child.kill('SIGTERM');
  expect(await proxy.exited).toBe(0);
  return proxy.output();
}

test('the command reads .env, sends protobuf at its exit, and does not wait for a collector that hangs', async () => {
  const { url, posts } = await startCollector(hangs);
  const output = await serveOnce(`OTEL_EXPORTER_OTLP_ENDPOINT=${url}/\nOTEL_EXPORTER_OTLP_TIMEOUT=600000`);
  expect(output).toContain('sdk loaded: true');
  expect(posts).toMatchObject([
    { path: '/v1/traces', headers: { 'content-type': 'application/x-protobuf' } },
  ]);
  expect(posts[0].bytes.includes(Buffer.from(TRACE, 'hex'))).toBe(true);
  expect(posts[0].bytes.includes('chat a-model')).toBe(true);
});

test('with no endpoint, the SDK is not loaded', async () => {
  expect(await serveOnce('OTEL_SERVICE_NAME=gateway\nOTEL_EXPORTER_OTLP_ENDPOINT=')).toContain(
    'sdk loaded: false',
  );
});
