import { BadRequest, type CacheSettings, type Call, type EndedRequest, reportOf } from '../../core/index.js';
import { Memory } from '../../core/memory.js';
import { BUG } from '../../engine/loop.js';
import type { Serve, Sink } from '../../engine/sink.js';
import type { FeatureHost } from '../feature.js';
import { Caller } from './caller.js';
import { type Entry, lifeOf } from './entry.js';
import { HelperRequests } from './helper-requests.js';
import { cacheKey } from './key.js';
import { everyTargetFailed, type Mode, modeOf, ranItsCourse } from './rules.js';
import { type Meaning, SemanticIndex } from './semantic.js';
import { SingleFlight } from './single-flight.js';
import type { CacheStats, Result } from './stats.js';
import type { Store } from './store.js';
import { StreamTape } from './tape.js';

/** A call that the cache has taken on. */
interface Lookup {
  readonly call: Call;
  readonly settings: CacheSettings;
  readonly mode: Mode;
  readonly key: string;
}

/** What a search beyond this process's exact matches came to. */
interface Found {
  entry?: Entry;
  meaning?: Meaning;
  children: EndedRequest[];
}

/** Answers from the store, or from an identical call in flight, or else from the engine. */
export class Cache {
  private readonly flights = new Map<string, SingleFlight>();
  private readonly taped = new Memory();
  private readonly semantic: SemanticIndex;

  constructor(
    private readonly host: FeatureHost,
    private readonly store: Store,
    private readonly stats: CacheStats,
  ) {
    this.semantic = new SemanticIndex(host, store);
  }

  async serve(call: Call, settings: CacheSettings, sink: Sink, next: Serve): Promise<EndedRequest> {
    const lookup = lookupOf(call, settings);
    if (!lookup) {
      this.stats.count(call.route, 'bypass');
      sink.setHeader('x-understudy-cache', 'miss');
      return { ...(await next(call, sink)), cache: 'miss' };
    }
    const caller = new Caller(call, sink, this.host.clock);
    const mayReuse = lookup.mode === 'use';
    const entry = mayReuse ? this.fresh(lookup.key, settings) : undefined;
    const flight = mayReuse ? this.flights.get(lookup.key) : undefined;
    let work: EndedRequest | undefined;
    let result: Result | undefined;
    if (entry) {
      caller.replay(entry, 'hit');
    } else if (flight?.isOpen && !caller.hasEnded) {
      flight.join(caller);
      result = 'merged';
    } else if (!caller.hasEnded) {
      // Even if this caller leaves, its report waits for the flight, whose attempts no one else reports.
      work = await this.lead(lookup, caller, next);
    }
    const ending = await caller.ended;
    this.stats.count(call.route, ending.cache === 'stale' ? 'stale' : (result ?? ending.cache));
    const report = { ...(work ?? reportOf(call, ending.endedAt, ending.outcome)), ...ending };
    return ending.cache === 'stale' ? { ...report, serving: undefined } : report;
  }

  private async lead(lookup: Lookup, first: Caller, next: Serve): Promise<EndedRequest | undefined> {
    const { key, mode } = lookup;
    const tape = new StreamTape(this.taped, this.store.largestItem, this.host.config.limits.maxCache / 2);
    const flight = new SingleFlight(first, tape);
    if (mode === 'use') this.flights.set(key, flight);
    try {
      return await this.fly(lookup, flight, first, next);
    } catch (error) {
      this.host.crashed(error);
      flight.settle((caller) => caller.stop(BUG));
      return undefined;
    } finally {
      flight.close();
      if (this.flights.get(key) === flight) this.flights.delete(key);
    }
  }

  private async fly(lookup: Lookup, flight: SingleFlight, first: Caller, next: Serve): Promise<EndedRequest> {
    const { call, key, mode, settings } = lookup;
    const { entry, meaning, children }: Found =
      mode === 'use' ? await this.search(lookup, flight) : { children: [] };
    if (entry) {
      flight.settle((caller) => caller.replay(entry, 'hit'));
      return { ...reportOf(call, this.host.clock(), 'success'), children };
    }

    const standIn = () => (mode === 'use' && settings.staleIfErrorMs > 0 ? this.store.get(key) : undefined);
    // Said now if it is certain, since a heartbeat may send the headers at any time.
    const mayGoStale = standIn() !== undefined;
    if (!mayGoStale) first.mark('miss');
    const report = await next(call, flight);

    const { refusal } = report;
    const stale = mayGoStale && !flight.hasSent && everyTargetFailed(report) ? standIn() : undefined;
    if (stale) flight.settle((caller) => caller.replay(stale, 'stale'));
    else if (refusal) flight.settle((caller) => caller.refuse(refusal));
    else if (report.outcome === 'success') {
      const { said } = flight;
      flight.deliver();
      if (said) this.keep(lookup, report, said, meaning);
    }
    return { ...report, children: [...children, ...report.children] };
  }

  /** Asks the other replicas, and then looks for a question that means the same. */
  private async search({ call, key, settings }: Lookup, flight: SingleFlight): Promise<Found> {
    await this.store.fetch(key, lifeOf(settings));
    const { semantic } = settings;
    const entry = this.fresh(key, settings);
    if (entry || !semantic || flight.isAbandoned) return { entry, children: [] };

    const requests = new HelperRequests(this.host, call, flight);
    const isFresh = (other: string) => this.fresh(other, settings) !== undefined;
    const { meaning, match } = await this.semantic.search(requests, semantic, isFresh);
    // The answer may have expired while the judge was asked.
    const similar = match && this.fresh(match.key, settings);
    if (similar) flight.setHeader('x-understudy-similarity', match.similarity.toFixed(4));
    return { entry: similar, meaning, children: requests.reports };
  }

  private keep({ key, settings }: Lookup, report: EndedRequest, answer: Buffer, meaning?: Meaning): void {
    const { serving } = report;
    if (!serving || answer.length > this.store.largestItem || !ranItsCourse(report)) return;
    this.store.set(key, { answer, maker: serving.target.id, madeAt: this.host.clock() }, lifeOf(settings));
    if (meaning) this.semantic.remember(meaning, key, settings.ttlMs);
  }

  private fresh(key: string, { ttlMs }: CacheSettings): Entry | undefined {
    const entry = this.store.get(key);
    return entry && this.host.clock() - entry.madeAt < ttlMs ? entry : undefined;
  }
}

/** Undefined for a call that the cache leaves alone. */
function lookupOf(call: Call, settings: CacheSettings): Lookup | undefined {
  try {
    const mode = modeOf(call);
    return mode === 'bypass' ? undefined : { call, settings, mode, key: cacheKey(call) };
  } catch (error) {
    // What to say of a malformed body is not the cache's to decide.
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}
