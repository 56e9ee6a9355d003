import { hashOfKey } from '../../core/index.js';
import { adviceFor, adviceForCallback } from './advice.js';
import type { Providers } from './providers.js';
import { compact, isVariable, type Section, seconds } from './section.js';

export interface Sections {
  readonly top: Section;
  readonly router: Section;
  readonly litellm: Section;
  readonly general: Section;
}

/** All of a config but its providers and routes. */
export function settingsOf(
  { top, router, litellm, general }: Sections,
  providers: Providers,
): Record<string, unknown> {
  const number = (...names: string[]) =>
    [router.number(...names), litellm.number(...names)].find((value) => value !== undefined);
  const oneMore = (count: number | undefined) => (count === undefined ? undefined : count + 1);
  const cacheParams = litellm.section('cache_params');
  const cacheType = cacheParams.text('type');
  const ttl = seconds(cacheParams.number('ttl', 'default_in_redis_ttl'));
  const hasCache = litellm.take('cache') === true;
  if (cacheType && !['redis', 'local'].includes(cacheType))
    cacheParams.lose(
      'type',
      'The cache is in memory, or in Redis. `semantic` on a route matches by meaning.',
    );
  const redises = [redisIn(router, 'redis_'), redisIn(cacheParams, '')];
  const usesRedis = hasCache && cacheType === 'redis';
  if (redises.every(Boolean) && redises[0]?.url !== redises[1]?.url)
    cacheParams.lose('host', "One Redis serves both: the router's is used.");

  // Parameters are always repaired, and the load of a group is always shuffled.
  litellm.take('drop_params');
  const strategy = router.text('routing_strategy');
  if (strategy && strategy !== 'simple-shuffle')
    router.lose('routing_strategy', adviceFor('routing_strategy'));
  for (const key of ['callbacks', 'success_callback', 'failure_callback', 'service_callbacks']) {
    for (const name of litellm
      .list(key)
      .map((callback) => (typeof callback === 'string' ? callback : 'custom')))
      if (!name.startsWith('prometheus')) litellm.lose(`${key} (${name})`, adviceForCallback(name));
  }

  const masterKey = general.text('master_key');
  if (masterKey)
    general.lose(
      'master_key',
      'It is now the key of the client "master". The status page needs another: set UNDERSTUDY_ADMIN_KEY.',
    );
  const hasDatabase = general.take('database_url') !== undefined;
  if (hasDatabase)
    general.lose(
      'database_url',
      'Spend now goes to the `ledger`. Add the keys, teams and budgets of the database under `clients`.',
    );
  const keptDays = hasDatabase
    ? /^(\d+)d$/.exec(general.text('maximum_spend_logs_retention_period') ?? '')?.[1]
    : undefined;
  const alerting = general.list('alerting').map(String);
  if (alerting.some((name) => name !== 'slack')) general.lose('alerting', 'Add a webhook URL to `notify`.');
  const [files, ...otherFiles] = top.sections('files_settings');
  const passthrough = files && providers.add(files.text('custom_llm_provider') ?? 'openai', files);
  for (const other of otherFiles) {
    other.discard();
    other.lose('', 'Only one provider takes files and batches (`passthrough`).');
  }

  return {
    defaults: compact({
      retry: compact({
        attempts: oneMore(number('num_retries')),
        base_delay: seconds(router.number('retry_after')),
      }),
      timeouts: timeoutsOf(number('timeout', 'request_timeout'), router.number('stream_timeout')),
      breaker: router.take('disable_cooldowns')
        ? false
        : compact({ failures: oneMore(number('allowed_fails')), cooldown: seconds(number('cooldown_time')) }),
      cache: hasCache ? { ttl: ttl ?? '10m' } : undefined,
    }),
    clients: masterKey && {
      master: compact({
        keys: isVariable(masterKey) ? masterKey : `sha256:${hashOfKey(masterKey)}`,
        passthrough: passthrough ? true : undefined,
      }),
    },
    admin_key: masterKey && '${UNDERSTUDY_ADMIN_KEY:-}',
    passthrough,
    redis:
      redises.find(Boolean) ??
      (usesRedis
        ? { url: 'redis://${REDIS_HOST}:${REDIS_PORT:-6379}', password: '${REDIS_PASSWORD:-}' }
        : undefined),
    ledger: hasDatabase ? compact({ path: 'usage.db', keep_days: Number(keptDays) || undefined }) : undefined,
    notify: alerting.includes('slack') ? '${SLACK_WEBHOOK_URL}' : undefined,
    limits: compact({ max_in_flight: general.number('global_max_parallel_requests') || undefined }),
  };
}

/** LiteLLM's timeout bounds one try, where our `total` bounds them all. */
function timeoutsOf(reply: number | undefined, firstToken: number | undefined) {
  return compact({
    response: seconds(reply),
    first_token: seconds(firstToken),
    total: reply && reply > 600 ? seconds(3 * reply) : undefined,
  });
}

function redisIn(section: Section, prefix: string): Record<string, unknown> | undefined {
  const field = (name: string) => section.text(prefix + name);
  const [host, port = '6379', url = host && `redis://${host}:${port}`] = [
    field('host'),
    field('port'),
    field('url'),
  ];
  if (!url) return undefined;
  return compact({
    url,
    username: field('username'),
    password: field('password'),
    db: section.number(`${prefix}db`),
    tls: section.take(`${prefix}ssl`),
    prefix: field('namespace'),
  });
}
