// What the primary and its workers may ask of each other.
import type { Fact, RecorderSettings } from '../core/index.js';
import type { Address, ConfigSummary } from '../service.js';
import type { ConfigFiles } from './config-files.js';
import type { Metric } from './metrics.js';

export interface Launch {
  /** From 1. A replacement has the number of the worker that it replaces. */
  readonly number: number;
  readonly address: Address;
  readonly allowAnonymous: boolean | undefined;
  readonly logLevel: string;
  readonly clockOrigin: number;
  readonly files: ConfigFiles;
  /** The reloads that were refused since `files` came into use. They may have revoked keys. */
  readonly refused: readonly { readonly files: ConfigFiles; readonly cause: string }[];
}

export type WorkerMethods = {
  /** Resolves once the worker listens. */
  start(launch: Launch): Promise<ConfigSummary & { url: string }>;
  reload(files: ConfigFiles): Promise<ConfigSummary>;
  /** The worker drains, and then exits. */
  stop(): void;
  merge(fact: Fact): void;
  answer(question: string, args: unknown[]): unknown;
  ping(): void;
};

export type PrimaryMethods = {
  /** A worker's first message. Any that was sent to it earlier would have had no listener. */
  hello(): void;
  facts(): Fact[];
  publish(fact: Fact): void;
  /** As `Coordinator.claim`. */
  claim(name: string, lifeMs: number): boolean;
  /** Like a claim, except that only its holder can prolong it. */
  lease(name: string, lifeMs: number): boolean;
  poll(question: string, args: unknown[]): Promise<unknown[]>;
  metrics(): Promise<Metric[]>;
  /** Says how many of the lines were written, and why the rest were not. */
  record(settings: RecorderSettings, lines: Buffer[]): Promise<{ written: number; cause?: string }>;
};
