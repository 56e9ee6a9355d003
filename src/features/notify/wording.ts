import type { Degradation } from '../../core/index.js';
import type { Health } from '../health/index.js';
import { onlyFor } from '../health/moment.js';
import { symptomOf } from '../status/page/wording.js';
import { counted } from '../status/text.js';
import type { Affected } from './incident.js';
import { MINUTE_MS } from './notice.js';
import { listed } from './text.js';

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

/**
 * Words a provider's trouble. `steadyMs` is 0 unless the provider is flapping, and is then how long it must
 * stay healthy before the next message.
 */
export function describeTrouble(
  provider: string,
  affected: Affected[],
  steadyMs: number,
  health: Health,
): string {
  const reasons = affected.flatMap(({ fact }) => (fact.kind === 'breaker' ? fact.reason : []));
  const [verdict, cause] =
    reasons.length > 0
      ? ['down', listed(reasons)]
      : ['degraded', symptomOf(affected[0]?.fact as Degradation)];
  const standIns = affected.map((each) => health.standIn(each));
  const reaches = affected.map(({ fact }) => onlyFor(fact));
  const whose = reaches.every(Boolean) ? ` for one ${reaches[0]}` : '';
  const next = standIns.filter((id) => id !== undefined);
  const stranded = affected.filter((_, at) => !standIns[at]);
  return [
    `${provider} is ${verdict}${steadyMs ? ' again' : ''}${whose} (${cause}): ${targetsOf(affected)}, on ${routesOf(affected)}.`,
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
