import type { Body, Call, Config, Failure, Key, Provider, RawError, Route } from '../core/index.js';
import type { Memory } from '../core/memory.js';
import type { State } from '../state/state.js';
import type { Batch } from '../transport/batch.js';
import type { Transport } from '../transport/transport.js';
import type { Pipeline } from './hooks.js';
import type { Observers } from './observer.js';

/** What the engine acts on. There is one for each config, and a call keeps the one it started with. */
export interface EngineDeps {
  readonly config: Config;
  readonly state: State;
  readonly transport: Pick<Transport, 'pool' | 'freshPool'>;
  readonly memory: Memory;
  readonly observers: Observers;
  readonly clock: () => number;
  readonly random: () => number;
  /** Calls `ring` after a time. Returns the way to call that off. */
  after(ms: number, ring: () => void): () => void;
  /** Where replies are read. */
  readonly inBatch: Batch;
  pipelineFor(call: Call): Pipeline;
  routeNamed(name: string, call: Call): Route | undefined;
  classify(fault: RawError, request: Body, now: number): Failure;
  replaceKey(provider: Provider, refused: Key): Promise<void>;
}
