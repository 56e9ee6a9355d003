import { type Attempt, type EndedRequest, type Fact, wasSaved } from '../../core/index.js';
import { paint } from '../paint.js';
import type { DemoRequest } from './stage.js';

const INDENT = ' '.repeat(16);
const SECONDS = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

/** A request's lines, from what the proxy reported and the caller received. */
export function narrate({ number, text, isWhole, report, facts }: DemoRequest): string[] {
  const mark = isWhole ? paint('green', '✓') : paint('red', '✗');
  const time = `${report.endedAt - report.call.startedAt} ms`.padStart(7);
  const asides = [...facts.flatMap(newsOf), ...(report.call.stream ? [`the caller read: "${text}"`] : [])];
  return [
    `  ${mark} ${paint('dim', `#${number}`.padEnd(3))} ${paint('dim', time)} ${stepsOf(report).join(' → ')}`,
    ...asides.map((aside) => INDENT + paint('cyan', aside)),
  ];
}

/**
 * The lines for a busy scene: its first and last requests, and between them how soon the target was
 * degraded.
 */
export function narrateBusy(results: readonly DemoRequest[]): string[] {
  const brief = (result: DemoRequest | undefined) => (result ? narrate(result).slice(0, 1) : []);
  const verdict = results.flatMap(({ facts }) => facts).find(({ kind }) => kind === 'degradation');
  const moved = results.filter(({ report }) =>
    report.fallbacks.some(({ reason }) => reason === 'degraded'),
  ).length;
  const news =
    verdict &&
    `degraded after ${SECONDS.format((verdict.at - (results[0] as DemoRequest).report.call.startedAt) / 1000)} s: ${moved} of ${results.length} requests went round it`;
  return [...brief(results[0]), ...(news ? [INDENT + paint('cyan', news)] : []), ...brief(results.at(-1))];
}

export function summarise(results: readonly DemoRequest[]): string {
  const whole = results.filter(({ isWhole }) => isWhole).length;
  const failures = results.flatMap(({ report }) => report.attempts).filter(({ failure }) => failure).length;
  const saved = results.filter(({ report }) => wasSaved(report)).length;
  return `${whole} of ${results.length} requests got a whole answer. ${failures} provider calls failed, and Understudy saved ${saved} requests.`;
}

function stepsOf({ attempts, fallbacks }: EndedRequest): string[] {
  const skipped = fallbacks.filter(({ from }) => !attempts.some(({ target }) => target === from));
  return [
    ...skipped.map(({ from }) => paint('dim', `${from.provider.name} skipped`)),
    ...attempts.map((attempt, index) => `${whereOf(attempt, attempts[index - 1])} ${howItWent(attempt)}`),
  ];
}

function whereOf({ target, key }: Attempt, before: Attempt | undefined): string {
  const { name, keys } = target.provider;
  const keyName = `key ${keys.indexOf(key) + 1}`;
  if (before?.target === target) return before.key === key ? 'retry' : keyName;
  return keys.length > 1 ? `${name} ${keyName}` : name;
}

function howItWent({ result, failure, committedAt, rescue, probe }: Attempt): string {
  if (failure) return paint('yellow', committedAt === undefined ? failure.reason : 'broke off');
  return paint('green', rescue === 'resume' ? 'resumed it' : `${result}${probe ? ' (a probe)' : ''}`);
}

function newsOf(fact: Fact): string[] {
  const seconds = SECONDS.format((fact.until - fact.at) / 1000);
  if (fact.kind === 'cooldown' && fact.until > fact.at) return [`that key cools down for ${seconds} s`];
  if (fact.kind !== 'breaker') return [];
  return [fact.open ? `breaker open: it is skipped for ${seconds} s` : 'breaker closed: traffic returns'];
}
