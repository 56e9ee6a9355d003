// What a run tells at its end.
import { type EndedRequest, wasSaved } from '../../core/index.js';
import type { Observer } from '../../engine/observer.js';
import { type Cost, costInWords, costOfRequest, sumCosts } from '../../features/request-cost.js';
import { meaningOf } from '../why/words.js';
import { counted, spanInWords } from './words.js';

interface FallbackUse {
  requests: number;
  ms: number;
  until: number;
}

const MAX_LINES_A_KIND = 10;

export class Summary implements Observer {
  private requests = 0;
  private cost: Cost | undefined;
  /** How many requests were saved, and how many failed, by cause. */
  private readonly saved = new Map<string, number>();
  private readonly failed = new Map<string, number>();
  private readonly fallbacks = new Map<string, FallbackUse>();
  /** The target that last answered on each route. */
  private readonly serving = new Map<string, string>();
  private readonly errors = new Set<string>();

  requestEnded(report: EndedRequest): void {
    // Claude Code counts tokens dozens of times to draw one screen.
    if (report.call.endpoint.kind === 'count') return;
    this.requests++;
    this.cost = sumCosts([this.cost, costOfRequest(report)].filter((cost) => cost !== undefined));
    if (wasSaved(report)) count(this.saved, troubleOf(report));
    else if (report.refusal && report.outcome !== 'cancelled')
      count(this.failed, meaningOf(report.refusal.code));
    if (report.outcome === 'success') this.timeFallback(report);
  }

  turnedAway(_id: string, { code }: { code: string }): void {
    // Agents ask for pages that only their vendors have, and do well without them.
    if (code === 'unknown_url') return;
    this.requests++;
    count(this.failed, meaningOf(code));
  }

  logged({ msg, cause }: { msg: string; cause?: string }): void {
    if (this.errors.size < MAX_LINES_A_KIND) this.errors.add(cause ? `${msg}: ${cause}` : msg);
  }

  lines(agent: string): string[] {
    const errors = [...this.errors].map((error) => `-  The proxy logged an error: ${error}`);
    if (this.requests === 0)
      return [
        `Understudy: ${agent} sent no request through the proxy. If it did call a model, its own settings name another address.`,
        ...errors,
      ];
    const totals = [
      counted(this.requests, 'request'),
      `${sumOf(this.saved)} saved`,
      ...(this.failed.size > 0 ? [`${sumOf(this.failed)} failed`] : []),
    ];
    return [
      `Understudy: ${totals.join(', ')}.${this.cost ? ` Cost: ${costInWords(this.cost)}.` : ''}`,
      ...commonest(this.saved).map(([cause, times]) => `-  Saved ${times}: ${cause}.`),
      ...commonest(this.failed).map(([cause, times]) => `-  Failed ${times}: ${cause}.`),
      ...[...this.fallbacks].map(
        ([id, { requests, ms }]) =>
          `-  On ${id} for ${spanInWords(ms)}, and ${counted(requests, 'request')}.`,
      ),
      ...errors,
    ];
  }

  /** A spell on a fallback lasts from its first request to its last answer, with the agent's work between them. */
  private timeFallback({ call, serving, endedAt }: EndedRequest): void {
    if (!serving) return;
    const { id, priority } = serving.target;
    const goesOn = this.serving.get(call.route.name) === id;
    this.serving.set(call.route.name, id);
    if (priority === 0) return;
    const { requests = 0, ms = 0, until = 0 } = this.fallbacks.get(id) ?? {};
    const from = goesOn ? until : Math.max(until, serving.startedAt);
    this.fallbacks.set(id, { requests: requests + 1, ms: ms + endedAt - from, until: endedAt });
  }
}

function troubleOf({ attempts, fallbacks }: EndedRequest): string {
  const failed = attempts.find(({ failure }) => failure);
  const skipped = fallbacks.find(({ reason }) => reason !== 'unsupported');
  const target = failed?.target ?? skipped?.from;
  const reason = failed?.failure?.reason ?? skipped?.reason;
  if (!target || !reason) return 'an expired answer came from the cache';
  const isOwnLimit = reason === 'rate_limit' && target.provider.usesCallersKey;
  return `at ${target.id}, ${isOwnLimit ? `your account was at its limit (${reason})` : meaningOf(reason)}`;
}

const count = (counts: Map<string, number>, name: string) => counts.set(name, (counts.get(name) ?? 0) + 1);
const sumOf = (counts: Map<string, number>) => [...counts.values()].reduce((sum, each) => sum + each, 0);
const commonest = (counts: Map<string, number>) =>
  [...counts].sort(([, a], [, b]) => b - a).slice(0, MAX_LINES_A_KIND);
