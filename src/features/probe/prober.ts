import { LRUCache } from 'lru-cache';
import {
  ANONYMOUS,
  blamesKey,
  type Client,
  cooldownId,
  digest,
  type EndedRequest,
  isFlaw,
  type Key,
  type LastHeard,
  type Route,
  type Target,
} from '../../core/index.js';
import { MemorySink } from '../../engine/sink.js';
import { wallTime } from '../../transport/clock.js';
import type { FeatureHost } from '../feature.js';
import { NEVER } from '../health/activity.js';
import { type Candidate, candidatesOf } from './candidates.js';
import { bareTarget, refusesOnlyTheLimit, smallestRequest } from './smallest-request.js';

/** Probes are this client's in the ledger and the metrics. */
const PROBER: Client = { ...ANONYMOUS, name: '(probe)' };
const MAX_PAIRS = 10_000;
const MAX_PROBE_MS = 60_000;
const MAX_PATIENCE_MS = 5000;
/** A replica that starts later than this after the last news of a subject does not hear it. */
const SHARED_FOR_MS = 24 * 3_600_000;

interface Probe extends Candidate {
  readonly key: Key;
}

/** Sends the smallest request to each target and key that has been idle for its route's `probe_idle`. */
export class Prober {
  private readonly startedAt: number;
  /** The probe under way at each provider. There is never more than one. */
  private readonly running = new Map<string, { sink: MemorySink; ended: Promise<void> }>();
  /** For a provider that another replica is probing, when to look at it again. */
  private readonly leftUntil = new Map<string, number>();
  /** When each target was last probed with each key. No pair is probed twice in one `probe_idle`. */
  private readonly probedAt = new LRUCache<string, number>({ max: MAX_PAIRS });
  private isStopped = false;

  constructor(private readonly host: FeatureHost) {
    this.startedAt = host.clock();
  }

  look(): void {
    const { host, running, leftUntil } = this;
    if (host.isDraining) return;
    try {
      const now = host.clock();
      const answerTimes = host.health.activity.answerTimes();
      for (const candidate of candidatesOf(host, now)) {
        const { name } = candidate.target.provider;
        const key = this.keyToProbe(candidate, answerTimes.get(candidate.target.id) ?? NEVER, now);
        if (!key || running.has(name) || now < (leftUntil.get(name) ?? NEVER)) continue;
        const sink = new MemorySink();
        const ended = this.probe({ ...candidate, key }, sink).catch((error) => host.crashed(error));
        running.set(name, { sink, ended: ended.finally(() => running.delete(name)) });
      }
    } catch (error) {
      host.crashed(error);
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    for (const { sink } of this.running.values()) sink.running?.stop();
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
  }

  /** A key that is idle. Failing that, if the target itself is idle, a key that is known to work. */
  private keyToProbe({ target, idleMs }: Candidate, answeredAt: number, now: number): Key | undefined {
    const { state, health } = this.host;
    const { provider } = target;
    const isTargetIdle = this.isIdle(target.id, answeredAt, idleMs, now);
    const idle = provider.keys.filter((key) =>
      this.isIdle(cooldownId(provider, key), health.activity.ofKey(provider, key).answeredAt, idleMs, now),
    );
    const sound = provider.keys.filter(
      (key) => !blamesKey(state.fact('last-heard', cooldownId(provider, key))?.result),
    );
    const isDue = (key: Key) => now - (this.probedAt.get(pairOf(target, key)) ?? NEVER) >= idleMs;
    return [...idle, ...(isTargetIdle ? sound : [])].find(
      (key) => isDue(key) && !state.cooldown(target, key, now),
    );
  }

  /** Whether no replica has heard from a target or a key for so long. It also tells the others of answers given here. */
  private isIdle(id: string, answeredAt: number, idleMs: number, now: number): boolean {
    const heard = this.host.state.fact('last-heard', id);
    const heardAt = heard?.at ?? NEVER;
    const isNews = answeredAt > heardAt + (heard?.result === 'ok' ? idleMs / 4 : 0);
    if (isNews) this.tell(id, 'ok', answeredAt);
    return now - Math.max(heard?.at ?? this.startedAt, answeredAt) >= idleMs;
  }

  private async probe(probe: Probe, sink: MemorySink): Promise<void> {
    const { host } = this;
    const { target, key, idleMs } = probe;
    // The claim need only last until the winner has told the others how its probe went.
    const claimMs = Math.ceil(Math.min(idleMs / 2, MAX_PROBE_MS));
    if (!(await host.state.coordinator.claim(digest('probe', pairOf(target, key)), claimMs))) {
      // Asking again would prolong the claim, so this waits until it has lapsed.
      this.leftUntil.set(target.provider.name, host.clock() + 1.5 * claimMs);
      return;
    }
    if (this.isStopped) return;

    const route = routeFor(probe);
    const call = smallestRequest(probe, route, host.clock());
    const report = await host.serve({ ...call, client: PROBER }, sink);
    const result = resultOf(report);
    if (!result) {
      // It was never sent, as when the provider is at its configured limit.
      this.leftUntil.set(target.provider.name, host.clock() + claimMs);
      return;
    }
    this.probedAt.set(pairOf(target, key), report.endedAt);
    this.tell(cooldownId(target.provider, key), result, report.endedAt);
    if (tellsOfTarget(result, target)) this.tell(target.id, result, report.endedAt);
    const line = {
      id: call.id,
      target: target.id,
      key: key.fingerprint,
      result,
      ms: report.endedAt - call.startedAt,
    };
    host.log[result === 'ok' ? 'info' : 'warn'](line, 'idle probe');
  }

  private tell(id: string, result: LastHeard['result'], at: number): void {
    const { state } = this.host;
    // The epoch is the time, so that the latest news wins whichever replica has it.
    const epoch = Math.max(Math.floor(wallTime(at)), (state.fact('last-heard', id)?.epoch ?? 0) + 1);
    state.apply({ kind: 'last-heard', id, result, at, until: at + SHARED_FOR_MS, epoch });
  }
}

const pairOf = ({ id }: Target, { fingerprint }: Key) => `${id} ${fingerprint}`;

/** A dead key says nothing of a model, and one key's limits say nothing of a target that has other keys. */
function tellsOfTarget(result: LastHeard['result'], { provider }: Target): boolean {
  if (result === 'auth' || result === 'billing') return false;
  return !blamesKey(result) || provider.keys.length === 1;
}

/** The target's own route, cut down to that target and one key. Its names stay, so a failure has its usual effects. */
function routeFor({ route, target, key }: Probe): Route {
  const provider = {
    ...target.provider,
    // A key that has expired is replaced in the real provider, and the probe then goes on with the new one.
    get keys() {
      return target.provider.keys.includes(key) ? [key] : target.provider.keys.slice(0, 1);
    },
  };
  const timeouts = target.timeouts ?? route.timeouts;
  return {
    ...route,
    // So small a request says nothing of a target's speed, so it neither sets a baseline nor ends a degradation.
    targets: [{ ...bareTarget(target), provider, priority: 0, slow: undefined }],
    retry: { ...route.retry, patienceMs: Math.min(route.retry.patienceMs, MAX_PATIENCE_MS) },
    timeouts: { ...timeouts, totalMs: Math.min(timeouts.totalMs, MAX_PROBE_MS) },
    ...{ waitOutMs: undefined, hedgeMs: undefined, hedgesWhenSlow: false, stayMs: 0 },
    ...{ continuation: 0, resume: false, compression: undefined, repairToolCalls: false },
  };
}

function resultOf({ outcome, attempts }: EndedRequest): LastHeard['result'] | undefined {
  if (outcome === 'success') return 'ok';
  const failure = outcome === 'cancelled' ? undefined : attempts.at(-1)?.failure;
  if (!failure) return undefined;
  // A model that is allowed one token may well make no answer of it, and has still shown that it works.
  const hasAnswered =
    failure.isModelsOwn || isFlaw(failure.reason) || failure.reason === 'thinking_exhausted';
  return hasAnswered || refusesOnlyTheLimit(failure) ? 'ok' : failure.reason;
}
