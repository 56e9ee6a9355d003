import type { Serializable } from 'node:child_process';
import { ConfigError } from '../config/problems.js';

/** The functions that one end of a channel offers to the other. Their arguments and results are plain data. */
export type Methods = Record<string, (...args: never[]) => unknown>;

/** A worker as its primary sees it, or as it sees itself. */
interface Port {
  send(message: Serializable, sent: () => void): unknown;
  on(event: 'message', listener: (message: Message) => void): unknown;
  on(event: 'disconnect', listener: () => void): unknown;
  isConnected(): boolean;
}

/** A request with no `id` wants no reply. */
type Request = { id?: number; method: string; args: unknown[] };
type Reply = { replyTo: number; result?: unknown; error?: Error; isConfigError?: boolean };
type Message = Request | Reply;

/** Calls between the primary and one worker. Messages arrive in the order in which they were sent. */
export class Channel<Theirs extends Methods> {
  private readonly pending = new Map<number, (reply: Omit<Reply, 'replyTo'>) => void>();
  private lastId = 0;

  constructor(
    private readonly port: Port,
    private readonly ours: Methods,
  ) {
    port.on('message', (message) => {
      if ('method' in message) void this.serve(message);
      else this.pending.get(message.replyTo)?.(message);
    });
    port.on('disconnect', () => {
      for (const settle of this.pending.values()) settle({ error: new Error('The worker has ended.') });
    });
  }

  get isConnected(): boolean {
    return this.port.isConnected();
  }

  /** Rejects with the method's error, or if the other process ends first. */
  ask<Name extends keyof Theirs & string>(
    method: Name,
    ...args: Parameters<Theirs[Name]>
  ): Promise<Awaited<ReturnType<Theirs[Name]>>> {
    return new Promise((resolve, reject) => {
      if (!this.isConnected) return reject(new Error('The worker has ended.'));
      const id = ++this.lastId;
      this.pending.set(id, ({ result, error, isConfigError }) => {
        this.pending.delete(id);
        if (error) reject(isConfigError ? new ConfigError(error.message) : error);
        else resolve(result as Awaited<ReturnType<Theirs[Name]>>);
      });
      this.send({ id, method, args });
    });
  }

  tell<Name extends keyof Theirs & string>(method: Name, ...args: Parameters<Theirs[Name]>): void {
    this.send({ method, args });
  }

  private async serve({ id, method, args }: Request): Promise<void> {
    const run = async () => this.ours[method]?.(...(args as never[]));
    if (id === undefined) return void (await run());
    try {
      this.send({ replyTo: id, result: await run() });
    } catch (error) {
      this.send({ replyTo: id, error: error as Error, isConfigError: error instanceof ConfigError });
    }
  }

  private send(message: Message): void {
    // A send fails only when the other process has ended, which `disconnect` reports.
    this.port.send(message, () => {});
  }
}
