import type {
  Body,
  Call,
  Config,
  ErrorRule,
  Failure,
  Key,
  PolicyContext,
  Provider,
  RawError,
  Route,
} from '../core/index.js';
import type { Memory } from '../core/memory.js';
import type { State } from '../state/state.js';
import type { Batch } from '../transport/batch.js';
import type { Transport } from '../transport/transport.js';
import type { Hooks } from './hooks.js';
import type { Observers } from './observer.js';

/** What the engine acts on. There is one for each config, and a request keeps the one it started with. */
export interface EngineDeps {
  readonly config: Config;
  readonly state: State;
  readonly transport: Pick<Transport, 'pool' | 'freshPool'>;
  readonly memory: Memory;
  readonly observers: Observers;
  readonly dialects: PolicyContext['dialects'];
  /** The caller's headers that go to every target. */
  readonly forwardedHeaders: readonly string[];
  readonly clock: () => number;
  readonly random: () => number;
  /** Queues the reading of a reply until the end of this turn of the event loop. */
  readonly inBatch: Batch;
  hooksFor(call: Call): Hooks;
  routeNamed(name: string, call: Call): Route | undefined;
  classify(error: RawError, request: Body, now: number, rules?: readonly ErrorRule[]): Failure;
  replaceKey(provider: Provider, refused: Key): Promise<void>;
}
