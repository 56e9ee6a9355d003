// The GenAI conventions are still in development, so their package has no stable constants for these names.
import type { Attributes } from '@opentelemetry/api';
import {
  type Attempt,
  type Call,
  type EndedRequest,
  type ErrorResponse,
  nameOfClient,
} from '../../core/index.js';
import type { Unrouted } from '../../engine/observer.js';
import { callerIdOf, historyOfTurnedAway, upstreamIdOf } from '../request-history.js';
import { clipped } from '../status/text.js';

/** The presets that the conventions know by another name. */
const PROVIDER_NAMES: Record<string, string> = {
  azure: 'azure.ai.openai',
  bedrock: 'aws.bedrock',
  gemini: 'gcp.gemini',
  vertex: 'gcp.vertex_ai',
  mistral: 'mistral_ai',
  xai: 'x_ai',
};

export function operationOf({ endpoint }: Call, attempt?: Attempt): string {
  if (endpoint.operation) return endpoint.operation;
  if (attempt?.dialect === 'gemini') return 'generate_content';
  if (endpoint.name === 'completions') return 'text_completion';
  return endpoint.dialect ? 'chat' : endpoint.name;
}

/**
 * The attributes of a request's span. Model and usage are left out, or a backend would count them again
 * beside those of the attempts.
 */
export function requestAttributes({
  call,
  outcome,
  refusal,
  serving,
  rescues,
  cache,
}: EndedRequest): Attributes {
  return {
    'understudy.request_id': call.id,
    'understudy.caller_request_id': callerIdOf(call.headers) ?? undefined,
    'understudy.route': call.route.name,
    'understudy.client': nameOfClient(call.client),
    'understudy.outcome': outcome,
    'understudy.served_by': outcome === 'success' && serving ? clipped(serving.target.id) : undefined,
    'understudy.rescues': rescues.length > 0 ? [...new Set(rescues)] : undefined,
    'understudy.cache': cache,
    'understudy.status': refusal?.status,
    'user.id': call.user,
    'error.type': refusal?.code,
  };
}

export function turnedAwayAttributes(id: string, refusal: ErrorResponse, request: Unrouted): Attributes {
  const { caller_request_id, client, outcome, asked } = historyOfTurnedAway(id, refusal, 0, request);
  return {
    'understudy.request_id': id,
    'understudy.caller_request_id': caller_request_id ?? undefined,
    'understudy.client': client ?? undefined,
    'understudy.outcome': outcome,
    'understudy.status': refusal.status,
    'url.path': asked?.path ?? undefined,
    'error.type': refusal.code,
  };
}

export function attemptAttributes({ call, serving, finish }: EndedRequest, attempt: Attempt): Attributes {
  const { target, key, usage, failure, reply, startedAt, committedAt } = attempt;
  const { name, type, origin } = target.provider;
  const { hostname, port, protocol } = new URL(origin);
  return {
    'gen_ai.operation.name': operationOf(call, attempt),
    'gen_ai.provider.name': PROVIDER_NAMES[type] ?? type,
    'gen_ai.request.model': clipped(target.model),
    'gen_ai.request.stream': call.stream,
    'gen_ai.response.id': reply?.id && clipped(reply.id),
    'gen_ai.response.model': reply?.model && clipped(reply.model),
    'gen_ai.response.finish_reasons': attempt === serving && finish ? [finish] : undefined,
    'gen_ai.response.time_to_first_chunk':
      call.stream && committedAt !== undefined ? (committedAt - startedAt) / 1000 : undefined,
    'gen_ai.usage.input_tokens': usage?.prompt,
    'gen_ai.usage.output_tokens': usage?.completion,
    'gen_ai.usage.cache_read.input_tokens': usage?.cached || undefined,
    'gen_ai.usage.cache_creation.input_tokens': usage?.cacheWrite || undefined,
    'gen_ai.usage.reasoning.output_tokens': usage?.reasoning || undefined,
    'server.address': hostname.replace(/^\[|\]$/g, ''),
    'server.port': Number(port) || (protocol === 'https:' ? 443 : 80),
    'http.response.status_code': failure?.status,
    'error.type': failure?.reason,
    'understudy.provider': name,
    'understudy.key': key.fingerprint,
    'understudy.result': attempt.result,
    'understudy.upstream_id': upstreamIdOf(attempt) ?? undefined,
    'understudy.rescue': attempt.rescue,
    'understudy.probe': attempt.probe || undefined,
    'understudy.injected': failure?.injected,
    'understudy.usage_estimated': usage?.estimated || undefined,
  };
}
