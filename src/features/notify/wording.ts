import type { Degradation } from '../../core/index.js';
import type { State } from '../../state/state.js';
import { counted } from '../status/text.js';
import { standIn } from '../target-health.js';
import type { Affected } from './incident.js';
import { MINUTE_MS } from './notice.js';
import { listed } from './text.js';

const seconds = (ms: number) => `${Number((ms / 1000).toFixed(ms < 1000 ? 2 : 1))} s`;
const percent = (share: number) => `${Math.round(share * 100)}%`;
const minutes = (ms: number) => counted(ms / MINUTE_MS, 'minute');
// A target's id is as the config writes it, so a model name that a caller chose never reaches a message.
const targetsOf = (affected: Affected[]) => listed(affected.map(({ target }) => target.id));

function drillsOn(affected: Affected[]): string {
  const drilled = affected.filter(({ target }) => target.chaos?.rate);
  return drilled.length > 0 ? `A drill is making ${targetsOf(drilled)} fail on ${routesOf(drilled)}.` : '';
}

function routesOf(affected: Affected[]): string {
  const names = [...new Set(affected.map(({ route }) => route.name))];
  return names.length === 1 ? `the route ${names[0]}` : `${names.length} routes (${listed(names)})`;
}

function symptomOf({ symptom, usual, current }: Degradation): string {
  const [what, unit] = {
    first_token: ['first token after', seconds] as const,
    tokens_per_second: ['tokens a second at', (rate: number) => String(Number(rate.toFixed(1)))] as const,
    failures: ['failures at', percent] as const,
  }[symptom];
  // A target with no history has a usual of 0.
  return `${what} ${unit(current)}${usual ? `, usually ${unit(usual)}` : ''}`;
}

/**
 * Words a provider's trouble. `steadyMs` is 0 unless the provider is flapping, and is then how long it must
 * stay healthy before the next message.
 */
export function describeTrouble(
  provider: string,
  affected: Affected[],
  steadyMs: number,
  state: State,
  now: number,
): string {
  const reasons = affected.flatMap(({ fact }) => (fact.kind === 'breaker' ? fact.reason : []));
  const [verdict, cause] =
    reasons.length > 0
      ? ['down', listed(reasons)]
      : ['degraded', symptomOf(affected[0]?.fact as Degradation)];
  const standIns = affected.map((each) => standIn(state, each, now)?.id);
  const next = standIns.filter((id) => id !== undefined);
  const stranded = affected.filter((_, at) => !standIns[at]);
  return [
    `${provider} is ${verdict}${steadyMs ? ' again' : ''} (${cause}): ${targetsOf(affected)}, on ${routesOf(affected)}.`,
    drillsOn(affected),
    next.length > 0 && `Next in line: ${listed(next)}.`,
    stranded.length > 0 && `No healthy target is left on ${routesOf(stranded)}.`,
    steadyMs && `You will be told when it has been steady for ${minutes(steadyMs)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/**
 * Words a recovery. It says "back in use" and not "healthy", because an operator may simply have reset the
 * breaker.
 */
export function describeRecovery(
  provider: string,
  all: Affected[],
  unhealthy: Affected[],
  steadyMs: number,
): string {
  const healthy = all.filter((each) => !unhealthy.includes(each));
  const untested = unhealthy.filter(({ target }) => !healthy.some((other) => other.target.id === target.id));
  const steady = steadyMs ? `, and has been steady for ${minutes(steadyMs)}` : '';
  const caveat = untested.length > 0 ? ` Not tried since it failed: ${targetsOf(untested)}.` : '';
  return `${provider} is back in use${steady}: ${targetsOf(healthy)}.${caveat} ${drillsOn(all)}`.trimEnd();
}
