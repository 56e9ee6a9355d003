// How a subscription says that it has nothing left, and until when.
import { type Failure, type HeaderMap, headerOf, type Reason, type SpentPlan } from '../../src/core/index.js';
import { asWait, resetMs } from '../../src/core/waits.js';
import type { Evidence } from './evidence.js';

const UNIFIED = 'anthropic-ratelimit-unified';
/** Captures a window: `5h` is for every model, and `7d_opus` for one line of them. */
const WINDOW_STATUS = new RegExp(String.raw`^${UNIFIED}-(\d+[hd]\w*)-status$`);
const CLAIM_FOR_VARIANT = /^[a-z]+_(?:hour|day)_\w/;
const CODEX_CODES = ['usagelimitreached', 'usagenotincluded'];
/** The limits of single models are named after the plan's own, `codex`. */
const CODEX_MODEL_LIMIT = /^codex[_-]./i;

interface Limit extends SpentPlan {
  readonly waitMs: number | undefined;
}

/** The failure's fields if the error is a plan's limit. `reason` is the one that the rules gave it. */
export function spentPlan(
  evidence: Evidence,
  reason: Reason,
  headers: HeaderMap,
  now: number,
): Pick<Failure, 'reason' | 'spentPlan' | 'retryAfterMs'> | undefined {
  // An account that pays for extra usage has `rejected` on its answers too, and so on errors of any kind.
  const isLimit = reason === 'rate_limit' || reason === 'billing';
  const limit = ofCodex(evidence, headers, now) ?? (isLimit ? ofClaude(headers, now) : undefined);
  if (!limit) return undefined;
  const { covers, waitMs } = limit;
  return { reason: 'rate_limit', spentPlan: { covers }, ...(waitMs && { retryAfterMs: waitMs }) };
}

const longest = (waits: (number | undefined)[]) => asWait(Math.max(0, ...waits.map((wait) => wait ?? 0)));

function ofClaude(headers: HeaderMap, now: number): Limit | undefined {
  const told = (name: string) => headerOf(headers, `${UNIFIED}-${name}`);
  const windows = Object.keys(headers).flatMap((header) => WINDOW_STATUS.exec(header)?.[1] ?? []);
  const spent = windows.filter((name) => told(`${name}-status`) === 'rejected');
  if (told('status') !== 'rejected' && spent.length === 0) return undefined;
  const shared = spent.filter((name) => !name.includes('_'));
  const namesVariant = spent.length > 0 || CLAIM_FOR_VARIANT.test(told('representative-claim') ?? '');
  const resets = (shared.length > 0 ? shared : spent).map((name) => resetMs(told(`${name}-reset`), now));
  return {
    covers: shared.length === 0 && namesVariant ? 'variant' : 'all',
    waitMs: longest(resets) ?? resetMs(told('reset'), now),
  };
}

function ofCodex({ codes, fields }: Evidence, headers: HeaderMap, now: number): Limit | undefined {
  if (!CODEX_CODES.some((code) => codes.has(code))) return undefined;
  const told = (name: string) => headerOf(headers, `x-codex-${name}`);
  const spent = ['primary', 'secondary'].filter((window) => Number(told(`${window}-used-percent`)) >= 100);
  return {
    covers: CODEX_MODEL_LIMIT.test(told('active-limit') ?? '') ? 'model' : 'all',
    waitMs:
      resetMs(fields.get('resets_at'), now) ??
      resetMs(fields.get('resets_in_seconds'), now) ??
      longest(spent.map((window) => resetMs(told(`${window}-reset-at`), now))),
  };
}
