import type { HttpBindings } from '@hono/node-server';
import type { Hono } from 'hono';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type {
  Client,
  Config,
  Endpoint,
  EndpointName,
  ErrorResponse,
  Progress,
  Route,
} from '../core/index.js';
import type { Observer } from '../engine/observer.js';
import type { Serve } from '../engine/sink.js';
import type { State } from '../state/state.js';
import type { Health } from './health/index.js';
import type { Cost } from './request-cost.js';
import type { RequestHistory } from './request-history.js';
import type { Workers } from './workers.js';

export type App = Hono<{ Bindings: HttpBindings }>;

/** What the proxy offers its features. */
export interface FeatureHost {
  /** The current one. */
  readonly config: Config;
  readonly state: State;
  readonly health: Health;
  readonly log: Logger;
  readonly registry: Registry;
  readonly clock: () => number;
  /** Set under `serve --workers`. */
  readonly workers: Workers | undefined;
  readonly inFlight: number;
  /** The bytes of requests and replies in memory. */
  readonly buffered: number;
  readonly isDraining: boolean;
  /** Set from a reload that was refused until one succeeds. */
  readonly refusedReload: { readonly at: number; readonly cause: string } | undefined;
  /** The environment that the proxy was given. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The engine alone, with no feature's stage before it. */
  readonly serve: Serve;
  routeNamed(name: string, endpoint: EndpointName): Route | undefined;
  panels(): Panel[];
  /** The calls that are being served. */
  running(): Progress[];
  /** Asks the features that keep requests, by our id or the caller's own. */
  findRequest(id: string): Promise<RequestHistory | undefined>;
  budgets(): BudgetStanding[];
  /** What has been spent since the start. Undefined if the proxy prices nothing. */
  cost(): Cost | undefined;
  /** Where a caller, and the end user that it acts for, stand under their limits. */
  limitsOf(client: Client, user: string | undefined): Promise<LimitStanding[]>;
  /** Logs and counts a bug of ours. */
  crashed(error: unknown): void;
}

/** How much of its budget a client has spent in the present period. */
export interface BudgetStanding {
  readonly client: string;
  readonly per: string;
  readonly periodStart: number;
  readonly spentUsd: number;
  /** What its running requests are expected to add. */
  readonly expectedUsd: number;
  readonly limitUsd: number;
}

/** One limit and how much of it is used, as its caller is shown it. */
export interface LimitStanding {
  readonly scope: 'user' | 'client';
  readonly unit: 'requests' | 'tokens' | 'usd';
  readonly per: 'minute' | 'day' | 'week' | 'month';
  /** Null for spend that has no budget. */
  readonly limit: number | null;
  /** Null if the ledger cannot say. */
  readonly used: number | null;
  readonly resets_at?: string;
}

/** A feature's lines on the status page. All of it is plain text. */
export interface Panel {
  title: string;
  rows: {
    label: string;
    value: string;
    level?: 'ok' | 'warn' | 'bad' /** From 0 to 1, drawn as a bar. */;
    share?: number;
  }[];
}

/** Something that stands beside the engine, or before it. */
export interface Feature {
  observer?: Observer;
  /** Finds the client that a signed token stands for under this config. */
  verifyToken?(token: string, config: Config): Client | Promise<Client | ErrorResponse>;
  /** May refuse a request before its body is read. */
  screen?(client: Client, endpoint: Endpoint): ErrorResponse | undefined;
  /** Wraps the serving of callers' requests. It may answer one itself, and must never reject. */
  stage?(next: Serve): Serve;
  routes?(app: App): void;
  panel?(): Panel | undefined;
  findRequest?(id: string): Promise<RequestHistory | undefined> | RequestHistory | undefined;
  budgets?(): BudgetStanding[];
  limitsOf?: FeatureHost['limitsOf'];
  cost?(): Cost;
  /** `host.config` is the new one. */
  reloaded?(): void;
  /** `host.refusedReload` says why. */
  reloadRefused?(): void;
  /** Every call has ended. */
  close?(): Promise<void> | void;
}
