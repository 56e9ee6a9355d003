import { Gauge } from 'prom-client';
import type { Provider, Target } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { isOffPrimary, openBreakers, servedRoutes } from './route-health.js';

const COOLDOWN_REASONS = ['rate_limit', 'auth', 'billing', 'forbidden'];
const BREAKER = { closed: 0, dueAProbe: 1, open: 2 };

/** A value, then its labels' values in order. */
type Sample = [value: number, ...labels: string[]];

/** Gauges are read from the state and the config at a scrape, so they cost nothing between and follow reloads. */
export function registerGauges(host: FeatureHost): void {
  const { state } = host;
  const gauge = (name: string, labelNames: string[], help: string, read: (now: number) => Sample[]) =>
    new Gauge({
      name: `understudy_${name}`,
      help,
      labelNames,
      registers: [host.registry],
      collect() {
        this.reset();
        for (const [value, ...labels] of read(host.clock())) this.labels(...labels).set(value);
      },
    });
  const targets = () => servedRoutes(host.config).flatMap((route) => route.targets);
  const limited = () => [...host.config.providers.values()].filter(({ limits }) => limits);
  const cooldownsOf = (target: Target, now: number) =>
    target.provider.keys.flatMap((key) => state.cooldown(target, key, now) ?? []);

  gauge('requests_in_flight', [], 'Requests being served.', () => [[host.inFlight]]);
  gauge('max_in_flight', [], 'limits.max_in_flight.', () => [[host.config.limits.maxInFlight]]);
  gauge('buffered_bytes', [], 'Requests and replies held in memory.', () => [[host.buffered]]);
  gauge('max_buffered_bytes', [], 'limits.max_buffered.', () => [[host.config.limits.maxBuffered]]);

  gauge('off_primary', ['route'], '1 while the primary has an open breaker or no ready key.', (now) =>
    [...host.config.routes.values()].map((route) => [Number(isOffPrimary(state, route, now)), route.name]),
  );
  gauge('breaker_state', ['route', 'provider', 'model'], '0 closed, 1 due a probe, 2 open.', (now) =>
    servedRoutes(host.config).flatMap((route) =>
      route.targets.map((target): Sample => {
        const open = openBreakers(state, route, target, now);
        const whenOpen = open.some(({ until }) => now < until) ? BREAKER.open : BREAKER.dueAProbe;
        return [open.length > 0 ? whenOpen : BREAKER.closed, route.name, target.provider.name, target.label];
      }),
    ),
  );

  gauge('keys_ready', ['provider', 'model'], 'Keys that may be used for a model.', (now) =>
    targets().map((target) => {
      const { name, keys } = target.provider;
      return [keys.length - cooldownsOf(target, now).length, name, target.label];
    }),
  );
  gauge('keys_resting', ['provider', 'model', 'reason'], 'Keys in cooldown, by reason.', (now) =>
    targets().flatMap((target) => {
      const cooldowns = cooldownsOf(target, now);
      return COOLDOWN_REASONS.map((reason): Sample => {
        return [
          cooldowns.filter((cooldown) => cooldown.reason === reason).length,
          target.provider.name,
          target.label,
          reason,
        ];
      });
    }),
  );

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
      limitsOf(provider, now).map((limit): Sample => [limit[part] as number, provider.name, limit.name]),
    );
  gauge('provider_limit', ['provider', 'limit'], "A provider's configured limits.", eachLimit('max'));
  gauge('provider_limit_used', ['provider', 'limit'], 'How much of each is in use.', eachLimit('used'));
  gauge('queue_depth', ['provider'], "Requests waiting for room in a provider's limits.", () =>
    limited().map((provider) => [state.queued(provider), provider.name]),
  );
}
