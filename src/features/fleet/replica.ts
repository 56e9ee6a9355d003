import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { FeatureHost } from '../feature.js';
import { connect, watch } from './connection.js';
import { SharedFacts } from './facts.js';
import type { Keys } from './format.js';
import { Link } from './membership.js';
import { Probes } from './probes.js';
import { Reports } from './reports.js';
import type { Health } from './status.js';
import { Exchange } from './sync.js';
import { Rounds } from './ticker.js';
import { Totals } from './totals.js';

const FROZEN_MS = 500;
// The most that Redis may add to a start or a shutdown.
const MAX_WAIT_MS = 300;
// The others need a round or two to give a newcomer its shares.
const MAKE_ROOM_MS = 30;
// After an outage, the others need this long to reconnect. Until then, their silence means nothing.
const REGROUP_MS = 1000;

/** Keeps this process in step with the fleet, in the background. */
export class Replica {
  readonly link: Link;
  readonly reports: Reports;
  readonly totals: Totals;
  readonly probes: Probes;
  private readonly redis: Redis;
  private readonly bell: Redis;
  private readonly exchange: Exchange;
  private readonly rounds = new Rounds(() => this.round());
  private rings = true;
  private regroupedAt = 0;
  private isClosed = false;
  private onFirstVerdict = () => {};

  constructor(
    { state, clock }: FeatureHost,
    url: string,
    keys: Keys,
    private readonly health: Health,
  ) {
    const link = new Link(clock, () => this.hurry());
    this.link = link;
    this.reports = new Reports(link);
    this.totals = new Totals(link, this.reports);
    this.probes = new Probes(state, link);
    const facts = (['facts', 'notes'] as const).map((shelf) => new SharedFacts(shelf, state, link));

    this.redis = connect(url, this.lose)
      .on('ready', () => this.hurry())
      .on('close', () => this.lose(new Error('the connection closed')));
    this.exchange = new Exchange(this.redis, keys, link, [...facts, this.totals, this.reports], () =>
      health.failed('an entry in redis was ignored', new Error('it is malformed')),
    );
    const deaf = (error: Error) => health.failed('news from other replicas may be 100 ms late', error);
    this.bell = connect(url, deaf)
      .on('ready', () => this.bell.subscribe(keys.bell).catch(deaf))
      .on('message', (_channel, ringer) => ringer === link.id || this.rounds.soon());
  }

  /** Resolves when this replica has caught up, or Redis has failed or taken too long. */
  async join(): Promise<void> {
    await briefly(
      new Promise((resolve) => {
        this.onFirstVerdict = resolve;
      }),
    );
    if (this.link.isShared) await sleep(MAKE_ROOM_MS);
    if (this.redis.status === 'ready') return;
    const late = () => this.health.isUp === undefined && this.lose(new Error('no reply since the start'));
    setTimeout(late, FROZEN_MS).unref();
  }

  /** Hands in the last of its spend, and gives up its shares and leases. */
  async leave(): Promise<void> {
    this.isClosed = true;
    const lastWords = async () => {
      await this.rounds.stop();
      this.probes.releaseAll();
      await this.probes.tend(this.exchange.lease);
      while ((await this.exchange.trade({ rings: true, isLeaving: true })).hasMore);
    };
    const said = lastWords().catch(() => {});
    if (this.health.isUp) await briefly(said);
    this.redis.disconnect();
    this.bell.disconnect();
  }

  private hurry(): void {
    this.rings = true;
    if (this.redis.status === 'ready') this.rounds.soon();
  }

  private async round(): Promise<void> {
    if (this.redis.status !== 'ready') return;
    const late = () => this.lose(new Error(`no reply in ${FROZEN_MS} ms`));
    const { rings } = this;
    this.rings = false;
    try {
      const [{ peers, hasMore, lostData }] = await watch(
        Promise.all([
          this.exchange.trade({ rings, isLeaving: false }),
          this.probes.tend(this.exchange.lease),
        ]),
        FROZEN_MS,
        late,
      );
      if (lostData) {
        this.health.lostData();
        this.regroup();
      }
      if (this.health.isUp === false) this.regroup();
      this.meet(peers);
      if (hasMore) return this.hurry();
      this.health.up();
      this.onFirstVerdict();
    } catch (error) {
      this.lose(error as Error);
    }
  }

  private regroup(): void {
    this.regroupedAt = performance.now() + REGROUP_MS;
  }

  private meet(peers: string[]): void {
    const { link } = this;
    link.isShared = peers.length > 0 && performance.now() >= this.regroupedAt;
    if (peers.length === link.peers.size && peers.every((peer) => link.peers.has(peer))) return;
    link.peers = new Set(peers);
    this.hurry();
  }

  private readonly lose = (error: Error): void => {
    if (this.isClosed) return;
    this.link.peers = new Set();
    this.link.isShared = false;
    this.health.down(error);
    this.onFirstVerdict();
  };
}

function briefly(work: Promise<void>): Promise<void> {
  return new Promise((resolve) => void watch(work, MAX_WAIT_MS, resolve).then(resolve));
}
