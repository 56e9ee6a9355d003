import { setTimeout as sleep } from 'node:timers/promises';
import { VERSION } from '../../version.js';
import type { Feature, FeatureHost } from '../feature.js';
import { startSdk } from './sdk.js';
import { problemIn } from './settings.js';
import { Spans } from './spans.js';

const MAX_CLOSE_MS = 2000;
const COMPLAIN_EVERY_MS = 60_000;

/**
 * Exports a span for each request and each attempt. Its observer must run before the log's, which reads the
 * trace id that it sets.
 */
export function tracing({ env, log, clock }: FeatureHost): Feature {
  const problem = problemIn(env);
  if (problem) {
    // A platform may set these variables for every program that it runs, so they never stop the proxy.
    log.error({ cause: problem }, 'tracing is off');
    return {};
  }

  let complainedAt = Number.NEGATIVE_INFINITY;
  const provider = startSdk(env, (error: NodeJS.ErrnoException | undefined) => {
    if (clock() - complainedAt < COMPLAIN_EVERY_MS) return;
    complainedAt = clock();
    // The code is a status or a network error's name. A message could quote the address.
    log.warn({ cause: String(error?.code ?? 'the collector is busy or does not answer') }, 'spans lost');
  });
  return {
    observer: new Spans(provider.getTracer('understudy', VERSION)),
    close: () =>
      Promise.race([provider.shutdown().catch(() => {}), sleep(MAX_CLOSE_MS, undefined, { ref: false })]),
  };
}
