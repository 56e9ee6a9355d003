import type { Deployment } from './deployments.js';
import { type Fields, type Section, seconds } from './section.js';

export interface Cache {
  readonly setting: Fields;
  readonly isInRedis: boolean;
  /** The kinds of model whose answers are cached, where that is not all of them. */
  readonly kinds?: readonly Deployment['kind'][];
}

const CALL_TYPES: [RegExp, Deployment['kind']][] = [
  [/^a?completion$/, 'conversation'],
  [/^a?embedding$/, 'embeddings'],
];

/** `params` is `cache_params`. */
export function cacheOf(litellm: Section, params: Section): Cache | undefined {
  const type = params.text('type');
  const ttl = seconds(params.number('ttl', 'default_in_redis_ttl')) ?? '10m';
  const isOptIn = params.text('mode') === 'default_off';
  const types = params.has('supported_call_types')
    ? params.list('supported_call_types').map(String)
    : undefined;
  if (!litellm.flag('cache')) return undefined;
  if (isOptIn) {
    params.note(
      'mode',
      'Nothing is cached, since a request cannot opt in. Give `cache` to a route of its own.',
    );
    return undefined;
  }
  if (type && !['redis', 'local'].includes(type))
    params.note('type', 'The cache is in memory, or in Redis. `semantic` on a route matches by meaning.');
  const kinds =
    types && CALL_TYPES.filter(([names]) => types.some((name) => names.test(name))).map(([, kind]) => kind);
  if (types?.length)
    params.note('supported_call_types', 'A cache belongs to a route. Check which routes were given one.');
  if (kinds?.length !== 0)
    litellm.note(
      'cache',
      "A request's `cache` field no longer skips the cache. Send `Cache-Control: no-cache`.",
    );
  return { setting: { ttl }, isInRedis: type === 'redis', kinds };
}
