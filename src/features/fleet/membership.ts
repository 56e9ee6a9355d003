import { randomUUID } from 'node:crypto';

const CLOCK_SLACK_MS = 5;

/** This replica's place in the fleet, as the last sync left it. */
export class Membership {
  readonly id = randomUUID();
  /** The other live replicas: none while Redis is away. */
  peers: ReadonlySet<string> = new Set();
  /** How many replicas there were when Redis last answered. */
  lastSize = 1;
  /** Redis's clock less ours. */
  offset = 0;

  constructor(
    readonly clock: () => number,
    /** Asks for a sync now, here and at the other replicas. */
    readonly syncSoon: () => void,
  ) {}

  setReplicas(live: string[]): void {
    this.peers = new Set(live.filter((replica) => replica !== this.id));
    this.lastSize = this.peers.size + 1;
  }

  /** The offset moves only when a round trip proves it wrong, so a slow reply does not shake it. */
  setClock(redisTime: number, sentAt: number, receivedAt: number): void {
    const least = redisTime - receivedAt;
    const most = redisTime - sentAt;
    if (this.offset >= least - CLOCK_SLACK_MS && this.offset <= most + CLOCK_SLACK_MS) return;
    this.offset = Math.round((least + most) / 2);
  }
}
