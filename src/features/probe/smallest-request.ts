// The cheapest request that shows whether a key and a model work. `doctor` and `probe_idle` both send it.
import { randomUUID } from 'node:crypto';
import { endpointNamed } from '../../../providers/index.js';
import { parseParams } from '../../../providers/params.js';
import {
  ANONYMOUS,
  Body,
  type Call,
  type Failure,
  isMisfit,
  type Route,
  type Target,
} from '../../core/index.js';
import type { ProbeTarget } from './probe-targets.js';

const GREETING = { messages: [{ role: 'user', content: 'Hi' }], max_tokens: 1 };
const FIELDS: Record<string, object> = {
  chat: GREETING,
  messages: GREETING,
  // OpenAI takes no lower limit here.
  responses: { input: 'Hi', max_output_tokens: 16, store: false },
  embeddings: { input: 'Hi' },
};
const TOKEN_LIMIT = /max(?:imum)?[_ ]?(?:completion|output|new)?[_ ]?tokens/i;

export function smallestRequest(
  { target: { model }, endpoint: name }: Pick<ProbeTarget, 'target' | 'endpoint'>,
  route: Route,
  startedAt: number,
): Call {
  const { endpoint } = endpointNamed(name);
  return ownRequest({ endpoint, model, route, body: Body.of({ model, ...FIELDS[name] }) }, startedAt);
}

/** A request that no caller sent, for the engine to serve. */
export function ownRequest(
  { endpoint, model, route, body }: Pick<Call, 'endpoint' | 'model' | 'route' | 'body'>,
  startedAt: number,
): Call {
  return {
    id: randomUUID(),
    endpoint,
    model,
    route,
    body,
    client: ANONYMOUS,
    token: '',
    stream: false,
    headers: {},
    session: undefined,
    user: undefined,
    parent: undefined,
    startedAt,
    deadline: startedAt + route.timeouts.totalMs,
  };
}

/** The target without its drill, and without the settings that would make the request larger. */
export function bareTarget(target: Target): Target {
  const params = Object.entries(target.params ?? {}).filter(([name]) => !/^max_\w*tokens$/.test(name));
  const parsedParams = parseParams(Object.fromEntries(params), target.defaultParams);
  return { ...target, parsedParams, systemPrompt: undefined, chaos: undefined };
}

/**
 * Whether only the token limit was refused. Reasoning models often want a higher one, or another name for it.
 * The proxy chose that limit, so the config is not at fault.
 */
export function refusesOnlyTheLimit({ reason, message, parameter = '' }: Failure): boolean {
  return (isMisfit(reason) || reason === 'bad_request') && TOKEN_LIMIT.test(`${parameter} ${message}`);
}
