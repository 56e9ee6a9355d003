import { existsSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import Anthropic from '@anthropic-ai/sdk';
import {
  BedrockRuntimeClient,
  InvokeModelCommand,
  InvokeModelWithResponseStreamCommand,
} from '@aws-sdk/client-bedrock-runtime';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FrameSplitter, loadCodec } from '../../../providers/hosts/bedrock-frames.js';
import { HELLO, startProxy } from '../../support/proxy.js';
import { answers, sendJson, startUpstream } from '../../support/upstream.js';
import { anthropic, eventsOf, messageOf } from '../fakes/anthropic.js';
import { bedrock, exceptionFrame, vertex } from '../fakes/clouds.js';
import { STORY, serve } from '../fakes/fake.js';

const PROFILE = 'us.anthropic.claude-haiku-4-5-20251001-v1:0';
const ARN = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc';
const AWS = {
  accessKeyId: 'AKIDEXAMPLE',
  secretAccessKey: 'dummy/secret+0123456789',
  sessionToken: 'dummy-session-token',
};
const SIGNING = {
  type: 'bedrock',
  region: 'us-east-1',
  access_key_id: AWS.accessKeyId,
  secret_access_key: AWS.secretAccessKey,
  session_token: AWS.sessionToken,
};
const HI = messageOf([{ type: 'text', text: 'Hi é', citations: null }]);

async function started(vendor) {
  const fake = await serve(vendor);
  onTestFinished(fake.close);
  return fake;
}

const awsClient = (endpoint, more) =>
  new BedrockRuntimeClient({
    endpoint,
    region: 'us-east-1',
    credentials: AWS,
    defaultsMode: 'standard',
    requestHandler: new NodeHttpHandler(),
    ...more,
  });

async function onBedrock(script, model = PROFILE) {
  const cloud = await startUpstream(script);
  const backup = await startUpstream(answers('From the backup'));
  const { origin } = new URL(cloud.url);
  const proxy = await startProxy({
    providers: { aws: { ...SIGNING, base_url: origin }, backup: { base_url: backup.url } },
    routes: { chat: { targets: [`aws/${model}`, 'backup/m'], retry: false } },
  });
  return { proxy, cloud, origin };
}

describe('Bedrock', () => {
  it.each([PROFILE, ARN])("has the path and the signature of AWS's own client for %s", async (modelId) => {
    const { proxy, cloud, origin } = await onBedrock(
      (_call, response) => sendJson(response, 200, HI),
      modelId,
    );
    expect((await proxy.chat()).text).toBe('Hi é');
    const [{ path, headers, text: body }] = cloud.calls;
    const client = awsClient(origin);
    await client.send(new InvokeModelCommand({ modelId, body, contentType: 'application/json' }));
    expect(path).toBe(cloud.calls[1].path);

    const signed = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(';');
    const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
    const request = {
      method: 'POST',
      path,
      query: {},
      body,
      headers: Object.fromEntries(signed.map((name) => [name, headers[name]])),
    };
    const theirs = await (await client.config.signer()).sign(request, { signingDate });
    expect(headers.authorization).toBe(theirs.headers.authorization);
  });

  it("has a fake whose frames AWS's own client reads", async () => {
    const body = JSON.stringify({ anthropic_version: 'bedrock-2023-05-31', max_tokens: 99, messages: HELLO });
    const reply = await awsClient((await started(bedrock)).url).send(
      new InvokeModelWithResponseStreamCommand({ modelId: PROFILE, body }),
    );
    let text = '';
    for await (const { chunk } of reply.body) text += JSON.parse(Buffer.from(chunk.bytes)).delta?.text ?? '';
    expect(text).toBe(STORY);
  });

  it('has its frames read wherever they are split', async () => {
    await loadCodec();
    const bytes = Buffer.concat(eventsOf(HI).map(bedrock.frame)).toString('latin1');
    const whole = new FrameSplitter().push(bytes);
    const splitter = new FrameSplitter();
    expect([[...bytes].flatMap((byte) => splitter.push(byte)), whole.length]).toEqual([
      whole,
      eventsOf(HI).length,
    ]);
  });

  const RECORDED = '../shared/recorded/traffic.jsonl.gz';
  it.skipIf(!existsSync(RECORDED))('has every recorded frame decoded', async () => {
    await loadCodec();
    const lines = gunzipSync(readFileSync(RECORDED)).toString().split('\n');
    const streams = lines.filter((line) => /"base64": ?true/.test(line)).map((line) => JSON.parse(line));
    expect(streams.length).toBeGreaterThan(0);
    for (const { reply } of streams) {
      const splitter = new FrameSplitter();
      const events = splitter.push(Buffer.from(reply, 'base64').toString('latin1'));
      expect([events.length > 0, events.join().includes('damaged'), splitter.partial]).toEqual([
        true,
        false,
        '',
      ]);
    }
  });

  it.each([
    ['throttlingException', 'Too many tokens, please wait before trying again.', 'rate_limit'],
    ['serviceUnavailableException', 'Bedrock is unable to process your request.', 'overloaded'],
    ['modelStreamErrorException', 'The model stream failed.', 'server_error'],
    ['validationException', 'Input is too long for requested model.', 'context_overflow'],
  ])('has a %s inside a 200 classified', async (type, message, reason) => {
    const { proxy } = await onBedrock((_call, response) =>
      response.writeHead(200).end(exceptionFrame(type, message)),
    );
    const { text, headers } = await proxy.chat({ stream: true });
    expect([text, headers['x-understudy-failures']]).toEqual([
      'From the backup',
      expect.stringContaining(reason),
    ]);
  });

  it('is an error to the caller if it stops inside a frame', async () => {
    const bytes = Buffer.concat(eventsOf(HI).slice(0, -1).map(bedrock.frame));
    const { proxy } = await onBedrock((_call, response) =>
      response.writeHead(200).end(bytes.subarray(0, -9)),
    );
    expect((await proxy.chat({ stream: true })).error.message).toMatch(/incomplete/);
  });
});

it.each([false, true])(
  'a tool loop that thinks moves from Anthropic to Bedrock to Vertex and back (stream: %s)',
  async (stream) => {
    const [own, aws, google] = await Promise.all([anthropic, bedrock, vertex].map(started));
    const { url } = await startProxy({
      providers: {
        anthropic: { base_url: own.url, keys: 'dummy-key' },
        aws: { ...SIGNING, base_url: aws.url },
        google: {
          type: 'vertex',
          base_url: google.url,
          project: 'demo',
          location: 'us-east5',
          keys: 'dummy-token',
        },
      },
      routes: {
        claude: {
          targets: ['anthropic/claude-haiku-4-5', `aws/${PROFILE}`, 'google/claude-haiku-4-5@20251001'],
          retry: false,
          stay_for: false,
        },
      },
    });
    const client = new Anthropic({ baseURL: url, apiKey: 'any', authToken: null, maxRetries: 0 });
    const messages = [...HELLO];
    const request = {
      model: 'claude',
      max_tokens: 4000,
      thinking: { type: 'enabled', budget_tokens: 2000 },
      tools: [{ name: 'weather', input_schema: { type: 'object' } }],
      messages,
    };
    for (const down of [[], [own], [own, aws], []]) {
      for (const fake of [own, aws]) fake.down = down.includes(fake);
      const { content } = await (stream
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      expect(content[0].type).toBe('thinking');
      const results = content
        .filter(({ type }) => type === 'tool_use')
        .map(({ id, input }) => ({ type: 'tool_result', tool_use_id: id, content: input.city }));
      messages.push(
        { role: 'assistant', content },
        { role: 'user', content: results.length > 0 ? results : 'Again?' },
      );
    }
    expect(messages.at(-2).content.at(-1).text).toBe('Oslo; Lima; Pune');
    expect([own, aws, google].map(({ requests, refusals }) => [requests.length, ...refusals])).toEqual([
      [2],
      [1],
      [1],
    ]);
  },
);
