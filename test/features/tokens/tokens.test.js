import Anthropic from '@anthropic-ai/sdk';
import { exportJWK, generateKeyPair, UnsecuredJWT } from 'jose';
import OpenAI from 'openai';
import { describe, expect, it } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { eventually } from '../../support/process.js';
import { HELLO, startChain } from '../../support/proxy.js';
import { answers, sendJson, startUpstream } from '../../support/upstream.js';
import { inSeconds, inTurn, limitsOf, SECRET, sign } from './support.js';

const OTHER_SECRET = SECRET.replace('tests', 'others');

async function start(app, { top, ...settings } = {}, script = answers('Hi')) {
  const clients = { app: { jwt: { secret: SECRET }, ...app }, ...top?.clients };
  const chain = await startChain({ a: script }, { top: { ...top, clients }, ...settings });
  const sdk = (apiKey) => new OpenAI({ baseURL: `${chain.proxy.url}/v1`, apiKey, maxRetries: 0 });
  const ask = (key, body) =>
    sdk(key)
      .chat.completions.create({ model: 'chat', messages: HELLO, ...body })
      .then(
        () => ({ status: 200 }),
        (error) => error,
      );
  return { ...chain, sdk, ask };
}

describe('a token signed with a secret', () => {
  it('is a key in either SDK, names its end user whatever the request says, and is never logged', async () => {
    const { proxy, a, sdk } = await start();
    const token = await sign('ann');
    const headers = { 'x-understudy-user': 'bob' };
    await sdk(token).chat.completions.create({ model: 'chat', messages: HELLO, user: 'eve' }, { headers });
    const anthropic = new Anthropic({ baseURL: proxy.url, apiKey: token, authToken: null });
    await anthropic.messages.create({
      model: 'chat',
      max_tokens: 9,
      messages: HELLO,
      metadata: { user_id: 'eve' },
    });

    const line = { client: 'app', user: 'ann', outcome: 'success' };
    await eventually(() =>
      expect(proxy.logs.filter(({ msg }) => msg === 'request')).toMatchObject([line, line]),
    );
    expect(JSON.stringify([proxy.logs, a.calls.map((call) => call.headers)])).not.toContain(
      token.split('.')[2],
    );
  });

  it('is refused if it is expired, forged, unsigned or malformed', async () => {
    const { ask, a } = await start();
    const [header, , signature] = (await sign('ann')).split('.');
    const [, bobsClaims] = (await sign('bob')).split('.');
    const refusals = [
      [await sign('ann', { exp: inSeconds(-1) }), /expired at/],
      [await sign('ann', { exp: inSeconds(-3600) }), /expired at/],
      [await sign('ann', { exp: undefined }), /"exp" must be/],
      [await sign('ann', { exp: Date.now() }), /"exp" must be/],
      [await sign('ann', { nbf: inSeconds(600) }), /"nbf"/],
      [await sign(undefined), /"sub" must be/],
      [await sign('x'.repeat(257)), /"sub" must be/],
      [await sign('ann', { routes: 'chat' }), /"routes" must be/],
      [await sign('ann', { budget: 5 }), /"budget" must be/],
      [await sign('ann', { budget: { usd: 5, per: 'day' } }), /no `ledger`/],
      [await sign('ann', {}, Buffer.from(OTHER_SECRET)), /signature/],
      [`${header}.${bobsClaims}.${signature}`, /signature/],
      [new UnsecuredJWT({ sub: 'ann', exp: inSeconds(60) }).encode(), /signature/],
      ['not.a.token', /signature/],
      [SECRET, /not one of/],
    ];
    for (const [token, message] of refusals)
      expect(await ask(token)).toMatchObject({ status: 401, message: expect.stringMatching(message) });
    expect(a.calls).toEqual([]);
  });

  it('stops working when it expires, though it was remembered', async () => {
    let now = Date.now();
    const { ask } = await start({}, { options: { clock: () => now } });
    const token = await sign('ann', { exp: inSeconds(20) });
    expect((await ask(token)).status).toBe(200);
    now += 21_000;
    expect(await ask(token)).toMatchObject({ status: 401, code: 'expired_api_key' });
  });

  it("narrows its client's routes, and widens nothing", async () => {
    const routes = { chat: ['a/one'], small: ['a/two'], secret: ['a/three'] };
    const app = { routes: ['chat', 'small'], direct: true, passthrough: true };
    const { proxy, ask, sdk } = await start(app, {
      route: { targets: [] },
      top: { routes, passthrough: 'a' },
    });
    const token = await sign('ann', {
      routes: ['small', 'secret', 'direct'],
      direct: true,
      passthrough: true,
    });
    const models = ['small', 'chat', 'secret', 'a/one'];
    expect(await inTurn(4, (at) => ask(token, { model: models[at] }))).toEqual([200, 403, 403, 404]);
    expect((await sdk(token).models.list()).data.map(({ id }) => id)).toEqual(['small']);
    await expect(sdk(token).files.list()).rejects.toMatchObject({ status: 403 });
    expect(await limitsOf(proxy, token)).toMatchObject({ client: 'app', user: 'ann', routes: ['small'] });
  });

  it('finds its client by its secret or its audience', async () => {
    const clients = {
      other: { jwt: { secret: [`${OTHER_SECRET}-next`, OTHER_SECRET] } },
      pro: { jwt: { secret: SECRET, audience: 'pro' } },
    };
    const { proxy } = await start({}, { top: { clients } });
    const tokens = [
      sign('ann'),
      sign('ann', {}, Buffer.from(OTHER_SECRET)),
      sign('ann', { aud: ['x', 'pro'] }),
    ];
    const found = await Promise.all(tokens.map(async (token) => (await limitsOf(proxy, await token)).client));
    expect(found).toEqual(['app', 'other', 'pro']);
  });

  it('is revoked by `blocked` or by the loss of its secret, even in a reload that is refused', async () => {
    const { proxy, config, ask } = await start({ keys: ['plain-key-0123'] });
    const [ann, bob] = [await sign('ann'), await sign('42')];
    const withMistake = (app) =>
      proxy.reload({ ...config, drain: 'soon', clients: { app } }).catch(() => 'refused');
    expect([(await ask(ann)).status, (await ask(bob)).status]).toEqual([200, 200]);

    expect(await withMistake({ ...config.clients.app, blocked: [42] })).toBe('refused');
    expect((await ask(ann)).status).toBe(200);
    expect(await ask(bob)).toMatchObject({ status: 403, code: 'user_blocked' });
    expect(await ask('plain-key-0123', { user: '42' })).toMatchObject({ status: 403, code: 'user_blocked' });

    expect(await withMistake({ jwt: { secret: OTHER_SECRET } })).toBe('refused');
    expect((await ask(ann)).status).toBe(401);
  });
});

describe("one end user's data is not another's", () => {
  it('in the cache', async () => {
    const { ask, a } = await start({}, { route: { cache: { ttl: '10m' } } });
    const tokens = [await sign('ann'), await sign('ann', { exp: inSeconds(99) }), await sign('bob')];
    const asked = [];
    for (const token of tokens) asked.push((await ask(token, { temperature: 0 })).status && a.calls.length);
    expect(asked).toEqual([1, 1, 2]);
  });

  const storesResponses = (call, response) => {
    const content = [{ type: 'output_text', text: 'Hi', annotations: [] }];
    const output = [
      { type: 'message', id: `msg_${call.number}`, role: 'assistant', status: 'completed', content },
    ];
    sendJson(response, 200, { id: `resp_${call.number}`, object: 'response', status: 'completed', output });
  };

  it.each([
    ['in the store', { store: '1h' }],
    ['at the provider', {}],
  ])('%s', async (_, route) => {
    const { sdk } = await start({}, { route }, storesResponses);
    const [ann, bob] = [sdk(await sign('ann')), sdk(await sign('bob'))];
    const { id } = await ann.responses.create({ model: 'chat', input: 'My card is 4111' });
    const next = { model: 'chat', input: 'What is my card?', previous_response_id: id };
    await expect(bob.responses.create(next)).rejects.toMatchObject({ status: 404 });
    await expect(bob.responses.retrieve(id)).rejects.toMatchObject({ status: 404 });
    expect((await ann.responses.create(next)).output_text).toBe('Hi');
  });
});

describe('single sign-on', () => {
  const CLAIMS = { iss: 'https://sso.example', aud: 'understudy' };

  async function newKey(kid) {
    const { publicKey, privateKey } = await generateKeyPair('ES256');
    const jwk = { ...(await exportJWK(publicKey)), kid };
    return {
      jwk,
      sign: (user, claims) => sign(user, { ...CLAIMS, ...claims }, privateKey, { alg: 'ES256', kid }),
    };
  }

  async function startWithKeySet(key) {
    const issuer = { keys: [key.jwk], status: 200, now: Date.now() };
    const server = await startUpstream((_, response) =>
      sendJson(response, issuer.status, { keys: issuer.keys }),
    );
    const jwt = { jwks_url: `${server.url}/keys`, issuer: CLAIMS.iss, audience: CLAIMS.aud };
    return {
      ...(await start({ jwt }, { options: { clock: () => issuer.now } })),
      issuer,
      fetches: server.calls,
    };
  }

  it("takes only its issuer's tokens for its audience, and never a public key as a secret", async () => {
    const key = await newKey('one');
    const { ask } = await startWithKeySet(key);
    const tokens = await Promise.all([
      key.sign('ann'),
      key.sign('ann', { aud: 'another-app' }),
      key.sign('ann', { iss: 'https://other.example' }),
      (await newKey('one')).sign('ann'),
      sign('ann', CLAIMS, Buffer.from(JSON.stringify(key.jwk)), { alg: 'HS256', kid: 'one' }),
    ]);
    expect(await inTurn(5, (at) => ask(tokens[at]))).toEqual([200, 401, 401, 401, 401]);
  });

  it('follows a rotation, and does not fetch for every unknown key', async () => {
    const [old, next, unknown] = await Promise.all(['old', 'next', 'unknown'].map(newKey));
    const { ask, issuer, fetches } = await startWithKeySet(old);
    const token = await old.sign('ann');
    expect((await ask(token)).status).toBe(200);
    issuer.keys = [next.jwk];
    expect((await ask(await next.sign('ann'))).status).toBe(200);
    expect(await inTurn(5, async (at) => ask(await unknown.sign(`user ${at}`)))).toEqual(Array(5).fill(401));
    expect(fetches).toHaveLength(2);
    issuer.now += 61_000;
    expect((await ask(token)).status).toBe(401);
  });

  it('answers 503 while a key cannot be had, and goes on with the keys that it has', async () => {
    const [key, next] = await Promise.all(['one', 'two'].map(newKey));
    const { proxy, config, ask, issuer, fetches } = await startWithKeySet(key);
    issuer.status = 500;
    const token = await key.sign('ann');
    expect(await inTurn(3, () => ask(token))).toEqual([503, 503, 503]);
    expect(fetches).toHaveLength(1);

    Object.assign(issuer, { status: 200, now: issuer.now + 2000 });
    expect((await ask(token)).status).toBe(200);

    Object.assign(issuer, { status: 500, now: issuer.now + 600_000 });
    await proxy.reload(config);
    expect((await ask(await key.sign('bob'))).status).toBe(200);
    expect(await ask(await next.sign('bob'))).toMatchObject({ status: 503, code: 'key_set_unavailable' });
  });
});

it.each([
  [{ app: { jwt: { secret: 'short' } } }, /too short/],
  [{ app: { jwt: {} } }, /either `secret` or `jwks_url`/],
  [{ app: { jwt: { jwks_url: 'https://sso.example/keys', issuer: 'x' } } }, /needs `issuer` and `audience`/],
  [{ app: { jwt: { jwks_url: 'http://sso.example/keys', issuer: 'x', audience: 'y' } } }, /not an https URL/],
  [{ one: { jwt: { secret: SECRET } }, two: { jwt: { secret: SECRET } } }, /same tokens as the client "one"/],
  [{ app: { per_user: { budget: { usd: 1, per: 'day' } } } }, /needs a ledger/],
])('refuses the clients %j', (clients, message) => {
  expect(() => resolveConfig({ providers: { ollama: null }, clients }, { env: {} })).toThrow(message);
});
