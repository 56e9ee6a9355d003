import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { endpointNamed } from '../../../providers/index.js';
import { parseParams } from '../../../providers/params.js';
import { resolveSettings } from '../../config/settings.js';
import { ANONYMOUS, Body, type Config, type Key, type Report, type Route } from '../../core/index.js';
import { MemorySink } from '../../engine/sink.js';
import { ProxyHost } from '../../proxy.js';
import type { Environment } from '../../transport/transport.js';
import type { ProbeTarget } from './probe-targets.js';

const GREETING = { messages: [{ role: 'user', content: 'Hi' }], max_tokens: 1 };
const SMALLEST_REQUESTS: Record<string, object> = {
  chat: GREETING,
  messages: GREETING,
  // OpenAI takes no lower limit here.
  responses: { input: 'Hi', max_output_tokens: 16, store: false },
  embeddings: { input: 'Hi' },
};

/**
 * Starts a proxy that only runs the doctor's requests. It listens nowhere, and shares nothing with one that
 * is serving.
 */
export function startEngine(config: Config, env: Environment): Promise<ProxyHost> {
  const nothingToServe = { providers: new Map(), routes: new Map(), directRoutes: new Map(), clients: [] };
  const nothingKept = { redis: undefined, ledger: undefined, recorder: undefined };
  return ProxyHost.start(
    { ...config, ...nothingToServe, ...nothingKept },
    { env, log: pino({ enabled: false }) },
  );
}

/**
 * Sends the smallest request that a model takes, with one key and one try. A request that is `given` is sent as to a
 * fallback, so that a refusal of it is mended.
 */
export function examine(
  engine: ProxyHost,
  probeTarget: ProbeTarget,
  key: Key,
  timeoutMs: number,
  given?: object,
): Promise<Report> {
  const { endpoint } = endpointNamed(probeTarget.endpoint);
  const fields = given ?? SMALLEST_REQUESTS[endpoint.name];
  const id = randomUUID();
  const route = routeFor(id, probeTarget, key, timeoutMs, given !== undefined);
  const startedAt = engine.clock();
  const body = Body.of({ model: probeTarget.target.model, ...fields });
  const call = { id, endpoint, route, body, startedAt, deadline: startedAt + route.timeouts.totalMs };
  return engine.serve(
    {
      ...call,
      model: probeTarget.target.model,
      client: ANONYMOUS,
      token: '',
      stream: false,
      headers: {},
      session: undefined,
      user: undefined,
      parent: undefined,
    },
    new MemorySink(),
  );
}

function routeFor(
  id: string,
  { target }: ProbeTarget,
  key: Key,
  timeoutMs: number,
  isFallback: boolean,
): Route {
  // The key gets a fresh fingerprint, so that a cooldown from an earlier check cannot make this one skip it.
  const keys = [{ ...key, fingerprint: id }];
  const provider = { ...target.provider, keys, keySource: undefined, limits: undefined };
  // The target's own token limit would replace the smallest one.
  const params = Object.entries(target.params ?? {}).filter(([name]) => !/^max_\w*tokens$/.test(name));
  const timeouts = { connect: timeoutMs, response: timeoutMs };
  return {
    ...resolveSettings({ retry: false, breaker: false, repair_params: isFallback, timeouts }, {}),
    name: 'doctor',
    targets: [
      {
        ...target,
        provider,
        priority: isFallback ? 1 : 0,
        breakerKey: id,
        parsedParams: parseParams(Object.fromEntries(params), target.defaultParams),
        systemPrompt: undefined,
        chaos: undefined,
      },
    ],
  };
}
