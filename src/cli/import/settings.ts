import { hashOfKey } from '../../core/index.js';
import { adviceFor, adviceForCallback } from './advice.js';
import { limitsOf } from './budgets.js';
import type { Cache } from './cache.js';
import type { Guardrails } from './guardrails.js';
import type { Providers } from './providers.js';
import { compact, type Fields, isVariable, type Section, seconds } from './section.js';

/** The sections of LiteLLM's config, and what has been made of them so far. */
export interface Parts {
  readonly top: Section;
  readonly router: Section;
  readonly litellm: Section;
  readonly general: Section;
  readonly cacheParams: Section;
  readonly providers: Providers;
  readonly guardrails: Guardrails;
  readonly cache: Cache | undefined;
}

/** All of a config but its providers and routes. */
export function settingsOf(parts: Parts): Fields {
  const { litellm, general } = parts;
  noteCallbacks(litellm);
  const limits = limitsOf(litellm);
  const hasLimits = Object.keys(limits).length > 0;
  const key = masterKeyOf(general, hasLimits);
  const passthrough = passthroughOf(parts);
  const alerting = general.list('alerting').map(String);
  if (alerting.some((name) => name !== 'slack'))
    general.note('alerting', { advice: 'Add a webhook URL to `notify`.', isMinor: true });
  return {
    defaults: defaultsOf(parts),
    clients: key && { master: { keys: key, ...(passthrough && { passthrough: true }), ...limits } },
    admin_key: key && '${UNDERSTUDY_ADMIN_KEY:-}',
    passthrough,
    redis: redisOf(parts),
    ledger: ledgerOf(general, hasLimits),
    notify: alerting.includes('slack') ? '${SLACK_WEBHOOK_URL}' : undefined,
    limits: compact({ max_in_flight: general.number('global_max_parallel_requests') || undefined }),
  };
}

function defaultsOf({ router, litellm, guardrails, cache }: Parts): Fields | undefined {
  const number = (...names: string[]) =>
    [router.number(...names), litellm.number(...names)].find((value) => value !== undefined);
  const oneMore = (count: number | undefined) => (count === undefined ? undefined : count + 1);
  // Parameters are always repaired, and the load of a group is always shuffled.
  litellm.take('drop_params');
  const strategy = router.text('routing_strategy');
  if (strategy && strategy !== 'simple-shuffle')
    router.note('routing_strategy', adviceFor('routing_strategy'));
  return compact({
    guard: guardrails.guardOf([]),
    retry: compact({
      attempts: oneMore(number('num_retries')),
      base_delay: seconds(router.number('retry_after')),
    }),
    timeouts: timeoutsOf(number('timeout', 'request_timeout'), router.number('stream_timeout')),
    breaker: router.flag('disable_cooldowns')
      ? false
      : compact({ failures: oneMore(number('allowed_fails')), cooldown: seconds(number('cooldown_time')) }),
    cache: cache?.kinds ? undefined : cache?.setting,
  });
}

function noteCallbacks(litellm: Section): void {
  for (const key of ['callbacks', 'success_callback', 'failure_callback', 'service_callbacks']) {
    const names = litellm.list(key).map((callback) => (typeof callback === 'string' ? callback : 'custom'));
    for (const name of names)
      if (!/^prometheus\w*$/.test(name)) litellm.note(`${key} (${name})`, adviceForCallback(name));
  }
}

/** LiteLLM also takes the key from a variable that its config does not name. Limits need a client to belong to. */
function masterKeyOf(general: Section, hasLimits: boolean): string | undefined {
  const isImplied = hasLimits || general.has('database_url') || process.env.LITELLM_MASTER_KEY;
  const key = general.text('master_key') ?? (isImplied ? '${LITELLM_MASTER_KEY}' : undefined);
  if (!key) return undefined;
  general.note('master_key', {
    advice:
      'It is now the key of the client "master". The status page needs another: set UNDERSTUDY_ADMIN_KEY.',
    isMinor: true,
  });
  return isVariable(key) ? key : `sha256:${hashOfKey(key)}`;
}

function passthroughOf({ top, providers, guardrails }: Parts): string | undefined {
  const [files, ...others] = top.sections('files_settings');
  for (const other of others) {
    other.discard();
    other.note('', 'Only one provider takes files and batches (`passthrough`).');
  }
  if (!files) return undefined;
  const provider = providers.add(files.text('custom_llm_provider') ?? 'openai', files);
  if (!provider) files.note('', 'There is no preset for its provider, so files and batches get a 404.');
  else if (guardrails.guardOf([]))
    files.note('', 'A guard in `defaults` cannot read an upload, and so refuses it.');
  return provider;
}

function redisOf({ router, cacheParams, cache }: Parts): Fields | undefined {
  const [routers, caches] = [redisIn(router, 'redis_'), redisIn(cacheParams, '')];
  if (routers && caches && routers.url !== caches.url)
    cacheParams.note('host', "One Redis serves both: the router's is used.");
  const implied = { url: 'redis://${REDIS_HOST}:${REDIS_PORT:-6379}', password: '${REDIS_PASSWORD:-}' };
  return routers ?? caches ?? (cache?.isInRedis ? implied : undefined);
}

function ledgerOf(general: Section, hasLimits: boolean): Fields | undefined {
  if (general.take('database_url') !== undefined)
    general.note(
      'database_url',
      'Its keys, teams and budgets are not imported: add them under `clients`. Spend starts from zero, in the `ledger`.',
    );
  else if (!hasLimits) return undefined;
  const keptDays = /^(\d+)d$/.exec(general.text('maximum_spend_logs_retention_period') ?? '')?.[1];
  return compact({ path: 'usage.db', keep_days: Number(keptDays) || undefined });
}

/** LiteLLM's timeout bounds one try, where our `total` bounds them all. */
function timeoutsOf(reply: number | undefined, firstToken: number | undefined) {
  return compact({
    response: seconds(reply),
    first_token: seconds(firstToken),
    total: reply && reply > 600 ? seconds(3 * reply) : undefined,
  });
}

function redisIn(section: Section, prefix: string): Fields | undefined {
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
