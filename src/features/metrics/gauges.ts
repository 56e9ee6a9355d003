import type { Provider } from '../../core/index.js';
import { VERSION } from '../../version.js';
import type { FeatureHost } from '../feature.js';
import type { RouteStatus, TargetStatus } from '../health/shape.js';
import { isInMaintenance } from '../status/page/reading.js';
import { type Reading, registerGauge } from './register.js';

const COOLDOWN_REASONS = ['rate_limit', 'auth', 'billing', 'forbidden'];
const BREAKER = { closed: 0, due: 1, open: 2 };
const MODEL = ['provider', 'model'];
const TARGET = ['route', ...MODEL];

type Read = (now: number) => Iterable<Reading>;
type Register = (name: string, labelNames: string[], help: string, read: Read) => void;

/** Gauges are read from the account of health at a scrape, so they cost nothing between and follow reloads. */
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

/** A model that a caller named counts towards its pattern, so that a caller cannot create series. */
const labelsOf = ({ id, provider }: TargetStatus) => [
  provider,
  id.includes('*') ? 'other' : id.slice(provider.length + 1),
];

function ofTargets(gauge: Register, { health }: FeatureHost): void {
  const eachRoute =
    (read: (route: RouteStatus) => number): Read =>
    () =>
      health
        .routes()
        .filter(({ name }) => name !== 'direct')
        .map((route) => [read(route), route.name]);
  const eachTarget = (read: (target: TargetStatus) => Reading | null): Read =>
    function* () {
      for (const { name, targets } of health.routes()) {
        for (const target of targets) {
          const [value, ...more] = read(target) ?? [];
          if (value !== undefined) yield [value, name, ...labelsOf(target), ...more];
        }
      }
    };
  const degradation = (part: 'usual' | 'current') =>
    eachTarget(
      ({ degradation: fact }) =>
        fact && [fact[part] / (fact.symptom === 'first_token' ? 1000 : 1), fact.symptom],
    );

  gauge(
    'off_primary',
    ['route'],
    '1 while the primary has an open breaker or no ready key.',
    eachRoute(({ is_off_primary }) => Number(is_off_primary)),
  );
  gauge(
    'requests_waiting',
    ['route'],
    'Requests whose caller has been sent nothing for 10 s or more.',
    eachRoute(({ waiting }) => waiting.reduce((sum, { requests }) => sum + requests, 0)),
  );
  gauge(
    'target_state',
    [...TARGET, 'state', 'holds_back'],
    "1 for a target's state on the status page.",
    eachTarget((target) => [1, target.state, holdsBack(target)]),
  );
  gauge(
    'idle_probe_failed',
    TARGET,
    '1 from a failed idle probe until the target answers.',
    eachTarget(({ failed_probe_at }) => [Number(failed_probe_at !== null)]),
  );
  gauge(
    'breaker_state',
    TARGET,
    '0 closed, 1 due a probe, 2 open.',
    eachTarget(({ breaker }) => [BREAKER[breaker]]),
  );
  gauge(
    'maintenance',
    TARGET,
    '1 while a target is paused or disabled.',
    eachTarget((target) => [Number(isInMaintenance(target))]),
  );
  gauge(
    'degraded',
    TARGET,
    '1 while a target does far worse than its usual.',
    eachTarget((target) => [Number(target.degradation !== null)]),
  );
  gauge('degradation_usual', [...TARGET, 'symptom'], "A degraded target's usual.", degradation('usual'));
  gauge('degradation_current', [...TARGET, 'symptom'], 'What it does now.', degradation('current'));
}

function holdsBack({ state, only_for }: TargetStatus): string {
  if (state === 'ready' || state === 'untested' || state === 'failing') return 'nobody';
  return only_for ?? 'everyone';
}

function ofKeys(gauge: Register, { health }: FeatureHost): void {
  // A gauge keeps the first of two readings with the same labels, and a provider's patterns share theirs.
  const worstFirst = () =>
    health
      .routes()
      .flatMap(({ targets }) => targets)
      .sort((a, b) => a.keys_ready - b.keys_ready);
  gauge('keys_ready', MODEL, 'Keys that may be used for a model.', () =>
    worstFirst().map((target) => [target.keys_ready, ...labelsOf(target)]),
  );
  gauge('keys_resting', [...MODEL, 'reason'], 'Keys in cooldown, by reason.', () =>
    worstFirst().flatMap((target) =>
      COOLDOWN_REASONS.map(
        (reason): Reading => [target.keys_resting[reason] ?? 0, ...labelsOf(target), reason],
      ),
    ),
  );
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
