import { isOutForMaintenance } from '../../../policies/routing/skip-disabled.js';
import type { Provider, Route, Target } from '../../core/index.js';
import { VERSION } from '../../version.js';
import type { FeatureHost } from '../feature.js';
import { type Reading, registerGauge } from './register.js';
import { degradationOf, isOffPrimary, openBreakers, servedRoutes } from './route-health.js';

const COOLDOWN_REASONS = ['rate_limit', 'auth', 'billing', 'forbidden'];
const BREAKER = { closed: 0, dueAProbe: 1, open: 2 };
const MODEL = ['provider', 'model'];
const TARGET = ['route', ...MODEL];

type Read = (now: number) => Iterable<Reading>;
type Register = (name: string, labelNames: string[], help: string, read: Read) => void;

/** Gauges are read from the state and the config at a scrape, so they cost nothing between and follow reloads. */
export function registerGauges(host: FeatureHost): void {
  const gauge: Register = (name, labelNames, help, read) =>
    registerGauge(host.registry, { name, help, labelNames }, () => read(host.clock()));
  for (const register of [ofProxy, ofTargets, ofKeys, ofLimits]) register(gauge, host);
}

function ofProxy(gauge: Register, host: FeatureHost): void {
  gauge('build_info', ['version', 'config_hash'], 'What this replica runs. Always 1.', () => [
    [1, VERSION, host.config.hash],
  ]);
  gauge('reload_refused', [], '1 from a refused reload until one succeeds.', () => [
    [Number(host.refusedReload !== undefined)],
  ]);
  gauge('requests_in_flight', [], 'Requests being served.', () => [[host.inFlight]]);
  gauge('max_in_flight', [], 'limits.max_in_flight.', () => [[host.config.limits.maxInFlight]]);
  gauge('buffered_bytes', [], 'Requests and replies held in memory.', () => [[host.buffered]]);
  gauge('max_buffered_bytes', [], 'limits.max_buffered.', () => [[host.config.limits.maxBuffered]]);
}

function ofTargets(gauge: Register, host: FeatureHost): void {
  const { state } = host;
  const eachTarget = (read: (route: Route, target: Target, now: number) => Reading | undefined): Read =>
    function* (now) {
      for (const route of servedRoutes(host.config)) {
        for (const target of route.targets) {
          const [value, ...more] = read(route, target, now) ?? [];
          if (value !== undefined) yield [value, route.name, target.provider.name, target.label, ...more];
        }
      }
    };
  const degradation = (part: 'usual' | 'current') =>
    eachTarget((route, target, now) => {
      const fact = degradationOf(state, route, target, now);
      return fact && [fact[part] / (fact.symptom === 'first_token' ? 1000 : 1), fact.symptom];
    });

  gauge(
    'off_primary',
    ['route'],
    '1 while the primary has an open breaker or no ready key.',
    function* (now) {
      for (const route of host.config.routes.values())
        yield [Number(isOffPrimary(state, route, now)), route.name];
    },
  );
  gauge(
    'breaker_state',
    TARGET,
    '0 closed, 1 due a probe, 2 open.',
    eachTarget((route, target, now) => {
      const open = openBreakers(state, route, target, now);
      if (open.length === 0) return [BREAKER.closed];
      return [open.some(({ until }) => now < until) ? BREAKER.open : BREAKER.dueAProbe];
    }),
  );
  gauge(
    'maintenance',
    TARGET,
    '1 while a target is paused or disabled.',
    eachTarget((_route, target, now) => [Number(isOutForMaintenance(state, target, now))]),
  );
  gauge(
    'degraded',
    TARGET,
    '1 while a target does far worse than its usual.',
    eachTarget((route, target, now) => [Number(degradationOf(state, route, target, now) !== undefined)]),
  );
  gauge('degradation_usual', [...TARGET, 'symptom'], "A degraded target's usual.", degradation('usual'));
  gauge('degradation_current', [...TARGET, 'symptom'], 'What it does now.', degradation('current'));
}

function ofKeys(gauge: Register, host: FeatureHost): void {
  function* models(now: number) {
    const targets = servedRoutes(host.config).flatMap((route) => route.targets);
    for (const target of new Map(targets.map((each) => [each.id, each])).values()) {
      const { name, keys } = target.provider;
      const cooldowns = keys.flatMap((key) => host.state.cooldown(target, key, now) ?? []);
      yield { labels: [name, target.label], keys, cooldowns };
    }
  }
  gauge('keys_ready', MODEL, 'Keys that may be used for a model.', function* (now) {
    for (const { labels, keys, cooldowns } of models(now)) yield [keys.length - cooldowns.length, ...labels];
  });
  gauge('keys_resting', [...MODEL, 'reason'], 'Keys in cooldown, by reason.', function* (now) {
    for (const { labels, cooldowns } of models(now)) {
      for (const reason of COOLDOWN_REASONS)
        yield [cooldowns.filter((cooldown) => cooldown.reason === reason).length, ...labels, reason];
    }
  });
}

function ofLimits(gauge: Register, host: FeatureHost): void {
  const { state } = host;
  const limited = () => [...host.config.providers.values()].filter(({ limits }) => limits);
  const limitsOf = (provider: Provider, now: number) => {
    const limiter = state.limiter(provider);
    return [
      { name: 'max_concurrent', max: provider.limits?.maxConcurrent, used: limiter.running },
      { name: 'rpm', max: provider.limits?.rpm, used: limiter.requests.used(now) },
      { name: 'tpm', max: provider.limits?.tpm, used: limiter.tokens.used(now) },
    ].filter(({ max }) => max !== undefined);
  };
  const eachLimit = (part: 'max' | 'used') => (now: number) =>
    limited().flatMap((provider) =>
      limitsOf(provider, now).map((limit): Reading => [limit[part] as number, provider.name, limit.name]),
    );
  gauge('provider_limit', ['provider', 'limit'], "A provider's configured limits.", eachLimit('max'));
  gauge('provider_limit_used', ['provider', 'limit'], 'How much of each is in use.', eachLimit('used'));
  gauge('queue_depth', ['provider'], "Requests waiting for room in a provider's limits.", () =>
    limited().map((provider) => [state.queued(provider), provider.name]),
  );
}
