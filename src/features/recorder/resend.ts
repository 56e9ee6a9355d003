import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { Client, type Dispatcher } from 'undici';
import { pathFor } from '../../../providers/index.js';
import { ConfigError, loadConfig } from '../../config/index.js';
import {
  ANONYMOUS,
  type Config,
  type EndedRequest,
  type EndpointName,
  type HeaderMap,
  headerOf,
  outcomeOf,
  type Route,
} from '../../core/index.js';
import { ProxyHost } from '../../proxy.js';
import { answerOf, attemptOf, type Result } from './record.js';
import { readAnswer } from './said.js';

const MAX_REPLY_BYTES = 256 * 2 ** 20;
const BROKE_OFF = { code: 'connection', message: 'The reply broke off.' };

export interface Resend {
  readonly endpoint: EndpointName;
  readonly model: string;
  readonly stream: boolean;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

const asItIs = (text: string) => text;

/** Sends a request through a proxy of its own, which leaves no trace in what the real ones keep. */
export async function resendHere(request: Resend, configFile: string | undefined): Promise<Result> {
  const { config, env } = await loadConfig({ file: configFile });
  const key = randomUUID();
  let report: EndedRequest | undefined;
  const observer = {
    requestEnded(ended: EndedRequest) {
      report = ended;
    },
  };
  const proxy = await ProxyHost.start(forReplay(config, key), {
    log: pino({ enabled: false }),
    env,
    observer,
  });
  try {
    const result = await resendTo(await proxy.listen(0, '127.0.0.1'), key, request);
    return { ...result, attempts: report?.attempts.map((attempt) => attemptOf(attempt, asItIs)) ?? [] };
  } finally {
    await proxy.close();
  }
}

function forReplay(config: Config, key: string): Config {
  const uncached = (routes: ReadonlyMap<string, Route>) =>
    new Map([...routes].map(([name, route]) => [name, { ...route, cache: undefined }]));
  return {
    ...config,
    routes: uncached(config.routes),
    directRoutes: uncached(config.directRoutes),
    clients: [{ ...ANONYMOUS, name: 'replay', key, keys: [key] }],
    notify: [],
    recorder: undefined,
    ledger: undefined,
    redis: undefined,
  };
}

/** Sends a request to the proxy at `address`, past its cache. */
export async function resendTo(address: string, key: string | undefined, request: Resend): Promise<Result> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new ConfigError("--url must be a proxy's address, such as http://127.0.0.1:4000.");
  const path =
    url.pathname.replace(/(?:\/v1)?\/?$/, '') + pathFor(request.endpoint, request.model, request.stream);
  const headers = {
    ...request.headers,
    'content-type': 'application/json',
    'cache-control': 'no-store',
    ...(key && { authorization: `Bearer ${key}` }),
  };
  // The proxy's own timeouts apply.
  const client = new Client(url.origin, {
    headersTimeout: 0,
    bodyTimeout: 0,
    maxResponseSize: MAX_REPLY_BYTES,
  });
  const startedAt = Date.now();
  try {
    const response = await client
      .request({ method: 'POST', path, headers, body: request.body })
      .catch((error) => {
        throw new ConfigError(`Cannot send to ${url.origin}: ${error.message || error.code}.`);
      });
    return { ...(await resultOf(response, request)), ms: Date.now() - startedAt };
  } finally {
    await client.destroy();
  }
}

async function resultOf(response: Dispatcher.ResponseData, { endpoint, model }: Resend) {
  const { statusCode: status, headers } = response;
  const chunks: Buffer[] = [];
  let brokeOff = false;
  try {
    for await (const chunk of response.body) chunks.push(chunk);
  } catch {
    brokeOff = true;
  }
  const isStream = headerOf(headers, 'content-type')?.includes('event-stream') ?? false;
  const said = readAnswer(endpoint, isStream, Buffer.concat(chunks).toString());

  if (status === 200) {
    const error = said.error ?? (brokeOff ? BROKE_OFF : undefined);
    const answer = answerOf(said, asItIs, false);
    return {
      model,
      outcome: error ? 'failed' : 'success',
      error,
      attempts: attemptsIn(headers, error?.code ?? 'ok'),
      answer,
    };
  }
  const error = { status, ...(said.error ?? { code: 'unreadable', message: said.text.slice(0, 200) }) };
  // A request that was turned away before it had a route has no outcome to compare.
  if (!headers['x-understudy-attempts'] && [401, 403, 404].includes(status)) {
    throw new ConfigError(
      `${error.message} ${status === 404 ? 'Choose a route with --route.' : 'Give a client key with --key.'}`,
    );
  }
  return { model, outcome: outcomeOf(error), error, attempts: attemptsIn(headers) };
}

/** Headers give the reasons of the failed attempts, and name only the last one's target. */
function attemptsIn(headers: HeaderMap, servingResult?: string): Result['attempts'] {
  const told = (name: string) => headerOf(headers, `x-understudy-${name}`);
  const results = told('failures')?.split(',') ?? [];
  if (servingResult && Number(told('attempts')) > results.length) results.push(servingResult);
  const target = told('provider') && `${told('provider')}/${told('model')}`;
  return results.map((result, at) => (at === results.length - 1 ? { target, result } : { result }));
}
