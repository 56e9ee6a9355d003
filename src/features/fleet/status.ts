import { unescape as percentDecode } from 'node:querystring';
import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import type { RedisSettings } from '../../core/index.js';
import type { Panel } from '../feature.js';

const MAX_CAUSE = 200;
const COMPLAIN_EVERY_MS = 60_000;

/** Whether Redis answers, as the log, the metrics and the status page tell it. */
export class RedisStatus {
  /** Undefined until the first answer or failure. */
  isUp: boolean | undefined;
  /** When the last outage ended, on the clock of `performance.now`. */
  returnedAt = Number.NEGATIVE_INFINITY;
  /** How often Redis has been found to have lost its data. */
  losses = 0;
  private cause = 'connecting';
  private complainedAt = Number.NEGATIVE_INFINITY;
  private readonly address: string;
  private readonly passwords: string[];
  private readonly log: Logger;
  private readonly gauge: Gauge;
  private readonly errors: Counter;

  constructor({ url, sentinel, cluster }: RedisSettings, log: Logger, registry: Registry) {
    const { protocol, host, password, searchParams } = new URL(url);
    const nodes = (sentinel?.nodes ?? cluster)?.map((node) => `${node.host}:${node.port}`);
    this.address = `${protocol}//${nodes?.join(',') ?? host}`;
    this.passwords = [
      password,
      percentDecode(password),
      searchParams.get('password'),
      sentinel?.password,
    ].flatMap((each) => each || []);
    this.log = log.child({ redis: this.address });
    const registers = [registry];
    this.gauge = new Gauge({ name: 'understudy_redis_up', help: '1 while Redis answers.', registers });
    this.errors = new Counter({
      name: 'understudy_redis_errors_total',
      help: 'Redis connections and commands that failed or were late, and entries that could not be read.',
      registers,
    });
  }

  up(): void {
    if (this.isUp) return;
    this.log.info(this.isUp === false ? 'redis is back: state is shared again' : 'redis is connected');
    if (this.isUp === false) this.returnedAt = performance.now();
    this.isUp = true;
    this.gauge.set(1);
  }

  down(error: Error): void {
    this.errors.inc();
    if (this.isUp === false) return;
    this.isUp = false;
    this.cause = this.causeOf(error);
    this.gauge.set(0);
    this.log.warn({ cause: this.cause }, 'redis is away: this replica goes on from what it knows');
  }

  /** A failure that does not stop the sharing of state. An outage has been logged already. */
  failed(what: string, error: Error): void {
    this.errors.inc();
    if (!this.isUp || performance.now() - this.complainedAt < COMPLAIN_EVERY_MS) return;
    this.complainedAt = performance.now();
    this.log.warn({ cause: this.causeOf(error) }, what);
  }

  lostData(): void {
    this.losses++;
    this.log.warn('redis has lost data: this replica is sending what it knows again');
  }

  panel(replicas: number): Panel {
    const rows: Panel['rows'] = this.isUp
      ? [
          { label: 'Redis', value: `${this.address} is up`, level: 'ok' },
          { label: 'Replicas', value: String(replicas) },
        ]
      : [
          { label: 'Redis', value: `${this.address} is away (${this.cause})`, level: 'bad' },
          { label: 'Replicas', value: 'unknown: this one goes on from what it knows', level: 'warn' },
        ];
    return { title: 'Fleet', rows };
  }

  /** Never the error itself, which carries its command. A server may also echo AUTH's arguments. */
  private causeOf(error: NodeJS.ErrnoException & { lastNodeError?: Error }): string {
    const { message, code }: NodeJS.ErrnoException = error.lastNodeError ?? error;
    if (/^(CROSSSLOT|MOVED) /.test(message))
      return 'the server is in cluster mode: list it under redis.cluster';
    const [words = ''] = (message || String(code)).split(', with args beginning');
    return this.passwords.reduce((text, secret) => text.replaceAll(secret, '***'), words).slice(0, MAX_CAUSE);
  }
}
