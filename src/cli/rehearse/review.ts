// Whether a target can stand in for its primary.
import type { Route, Target } from '../../core/index.js';
import type { Role } from './cast.js';
import type { Result, Review } from './result.js';

/** `ofPrimary` are the results of the route's primary. They are empty if it could not be tried. */
export function reviewOf(role: Role, results: readonly Result[], ofPrimary: readonly Result[]): Review {
  const { route, target, primary, excuse } = role;
  const primaryLacks = ({ ability, dialect }: Result) =>
    ofPrimary.some(
      (its) =>
        its.ability === ability &&
        its.dialect === dialect &&
        (its.status === 'failed' || its.status === 'ruled_out'),
    );
  const isGap = (result: Result) =>
    isUsed(result, route) &&
    (result.status === 'error' || (result.status === 'failed' && !primaryLacks(result)));
  const gaps = [...new Set(results.filter(isGap).map(({ ability }) => ability))];
  const isComplete = !excuse && !results.some(({ status }) => status === 'over_budget');
  return {
    route: route.name,
    target: target.id,
    is_primary: target === primary,
    can_stand_in: gaps.length > 0 ? false : isComplete || undefined,
    gaps,
    note: excuse ?? smallerWindow(role),
    results,
  };
}

/** A route that does not resume, or that holds each answer until it is whole, never asks a target for a join. */
const isUsed = ({ ability }: Result, { resume }: Route) =>
  ability !== 'resume' || resume === true || resume === 'text';

const windowOf = ({ profile }: Target) => profile.window ?? profile.listedWindow();

function smallerWindow({ route, target, primary }: Role): string | undefined {
  const [own, wanted] = [windowOf(target), primary && windowOf(primary)];
  if (!own || !wanted || own >= wanted) return undefined;
  const effect = route.compression
    ? 'A longer history is compressed for it.'
    : 'It cannot take a longer history, unless you set `compression` on the route.';
  const [ours, theirs] = [own, wanted].map((tokens) => tokens.toLocaleString('en-US'));
  return `It has a smaller window than its primary: ${ours} tokens against ${theirs}. ${effect}`;
}
