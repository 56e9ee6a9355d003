// The makers' libraries, in a process with no credentials of its own, against token servers on loopback.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { eventually, findProgram, freePort, scratchFolder, startServing } from '../../support/process.js';
import { answers, sendJson, startUpstream } from '../../support/upstream.js';

const OPENSSL = findProgram('openssl');
const TOKEN = { access_token: 'token-0123456789abcdef', token_type: 'Bearer', expires_in: 3600 };

async function servingWith(provider, env) {
  const cloud = await startUpstream(answers('From the cloud'));
  const backup = await startUpstream(answers('From the backup'));
  const proxy = await startServing(
    {
      providers: {
        cloud: { base_url: new URL(cloud.url).origin, ...provider },
        backup: { base_url: backup.url },
      },
      routes: { chat: ['cloud/m', 'backup/m'], alone: ['cloud/m'] },
    },
    {
      env: {
        HOME: scratchFolder(),
        METADATA_SERVER_DETECTION: 'none',
        AWS_EC2_METADATA_DISABLED: 'true',
        ...env,
      },
    },
  );
  return { proxy, cloud };
}

async function onVertex(script, { isAmbient = false, tokenUrl } = {}) {
  const tokens = await startUpstream(script);
  const file = join(scratchFolder(), 'subject');
  writeFileSync(file, 'dummy-subject-token');
  const credentials = JSON.stringify({
    type: 'external_account',
    audience: 'dummy',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: tokenUrl ?? `${tokens.url}/token`,
    credential_source: { file },
  });
  const HOME = scratchFolder();
  const gcloud = join(HOME, '.config/gcloud');
  mkdirSync(gcloud, { recursive: true });
  if (isAmbient) writeFileSync(join(gcloud, 'application_default_credentials.json'), credentials);
  const provider = {
    type: 'vertex',
    project: 'demo',
    location: 'global',
    ...(!isAmbient && { credentials }),
  };
  const env = { HOME, GCE_METADATA_HOST: new URL(tokens.url).host };
  return { tokens, ...(await servingWith(provider, env)) };
}

it('Vertex signs in with the file that gcloud leaves, and does not ask for a project', async () => {
  const grant = (_call, response) => sendJson(response, 200, TOKEN);
  const { proxy, tokens } = await onVertex(grant, { isAmbient: true });
  expect((await proxy.chat()).text).toBe('From the cloud');
  expect(tokens.calls.map(({ path }) => path)).toEqual(['/v1/token']);
});

it("Vertex gets Google's token, fetched once and not for each request", async () => {
  const { proxy, cloud, tokens } = await onVertex((_call, response) => sendJson(response, 200, TOKEN));
  for (let turn = 0; turn < 3; turn++) expect((await proxy.chat()).text).toBe('From the cloud');
  expect([tokens.calls.length, cloud.calls[0].key]).toEqual([1, TOKEN.access_token]);
  expect(proxy.output()).not.toContain(TOKEN.access_token);
});

it("a sign-in that fails is that provider's failure, with its cause", async () => {
  const refusal = { error: 'invalid_grant', error_description: 'The pool is disabled.' };
  const { proxy, cloud } = await onVertex((_call, response) => sendJson(response, 400, refusal));
  const { raw, error } = await proxy.chat({ model: 'alone' });
  expect(raw).toMatch(/no credentials from Google.*The pool is disabled/);
  expect(error.code).toBe('auth');
  expect([(await proxy.chat()).text, cloud.calls]).toEqual(['From the backup', []]);
});

it('a sign-in that cannot reach its cloud is a failure that passes', async () => {
  const { proxy } = await onVertex(answers('Unused'), {
    tokenUrl: `http://127.0.0.1:${await freePort()}/token`,
  });
  await eventually(() => expect(proxy.output()).toContain('no credentials from Google'));
  const { error, headers } = await proxy.chat({ model: 'alone' });
  expect(error).toMatchObject({ code: 'connection', message: expect.stringContaining('ECONNREFUSED') });
  expect(headers['x-should-retry']).not.toBe('false');
});

it("Bedrock is signed for with a profile from AWS's credential chain", async () => {
  const file = join(scratchFolder(), 'credentials');
  writeFileSync(file, '[ops]\naws_access_key_id = AKIDPROFILE\naws_secret_access_key = dummy-secret\n');
  const { proxy, cloud } = await servingWith(
    { type: 'bedrock', region: 'eu-west-1', profile: 'ops' },
    { AWS_SHARED_CREDENTIALS_FILE: file },
  );
  await proxy.chat();
  expect(cloud.calls[0]).toMatchObject({
    path: '/openai/v1/chat/completions',
    headers: { authorization: expect.stringMatching(/Credential=AKIDPROFILE\/\d+\/eu-west-1\/bedrock\//) },
  });
});

it.skipIf(!OPENSSL)("Azure gets Entra's token as a bearer", async () => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratchFolder(), name));
  const flags =
    '-x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1';
  execFileSync(OPENSSL, ['req', ...flags.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const forms = [];
  const server = createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    async (request, response) => {
      const root = `https://${request.headers.host}/tenant`;
      if (request.method === 'POST') forms.push(new URLSearchParams(await text(request)));
      const endpoints = {
        token_endpoint: `${root}/token`,
        authorization_endpoint: `${root}/authorize`,
        jwks_uri: `${root}/keys`,
        issuer: `${root}/v2.0`,
      };
      sendJson(response, 200, request.method === 'POST' ? TOKEN : endpoints);
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { proxy, cloud } = await servingWith(
    { type: 'azure', auth: 'entra', tenant_id: 'tenant', client_id: 'app', client_secret: 'dummy-secret' },
    { AZURE_AUTHORITY_HOST: `https://127.0.0.1:${server.address().port}`, NODE_EXTRA_CA_CERTS: cert },
  );
  expect((await proxy.chat()).text).toBe('From the cloud');
  expect([cloud.calls[0].key, cloud.calls[0].headers['api-key']]).toEqual([TOKEN.access_token, undefined]);
  expect(forms[0].get('scope')).toContain('https://ai.azure.com/.default');
});
