import { groupBy, type Some } from '../../../core/groups.js';
import { CALLERS_KEY, killsKey } from '../../../core/index.js';
import type { Cause, Cooldown, KeyStatus, Problem, ProviderStatus } from '../shape.js';
import { counted } from '../text.js';
import { action, earliest, problem } from './problem.js';

/** A key that is refused. It has no cooldown if its idle probe found that out, and the cooldown has since ended. */
type DeadKey = Cause & Partial<Cooldown> & { key: KeyStatus };

const labelOf = ({ number, of, fingerprint }: KeyStatus) =>
  of > 1 ? `${number} of ${of} (${fingerprint})` : fingerprint;

/** One problem for each way in which a provider's keys are dead. */
export function ofKeys(provider: ProviderStatus): Problem[] {
  const dead = provider.keys.flatMap((key): DeadKey | [] => {
    const refusal =
      key.rests.find(({ reason }) => killsKey(reason)) ?? (key.state === 'failing' && key.refusal);
    return refusal ? { ...refusal, key } : [];
  });
  return [...groupBy(dead, ({ reason }) => reason).values()].map((group) => ofDeadKeys(provider, group));
}

function ofDeadKeys({ name, keys }: ProviderStatus, group: Some<DeadKey>): Problem {
  const [{ key, reason, message, injected, model = null, only_for }] = group;
  const isOne = group.length === 1;
  const [be, they, their] = isOne ? ['is', 'It', 'its'] : ['are', 'They', 'their'];
  const fault =
    { auth: `${be} refused`, billing: `${be} out of credit` }[reason] ?? `may not use ${model ?? 'a model'}`;
  const isCallers = key.fingerprint === CALLERS_KEY.fingerprint;
  const one = isCallers ? "The caller's own account at" : `Key ${labelOf(key)} of`;
  const whose = !isCallers && group.every((each) => each.only_for) ? `, for one ${only_for}` : '';
  const others = keys.filter(
    ({ state, rests }) =>
      state !== 'failing' && !rests.some((other) => other.model === null || other.model === model),
  );
  const until = earliest(group.map((each) => each.until ?? null));
  const cooling =
    others.length > 0
      ? `${they} ${be} in cooldown, and ${their} requests go to ${counted(others.length, 'other key')}.`
      : `${they} ${be} in cooldown. With no other key ready, ${name} is skipped wherever another target can serve.`;
  return problem({
    id: `keys ${reason} ${name}`,
    level: 'warn',
    title: `${isOne ? one : `${group.length} keys of`} ${name} ${fault}${whose}`,
    cause: { reason, message, injected },
    response: until ? cooling : 'An idle probe was refused, and nothing has succeeded since.',
    details: group.map((each) => `Key ${labelOf(each.key)}, for ${each.model ?? 'all models'}`),
    next: until ? 'Tried again' : 'Ends with its next success',
    next_at: until,
    action: action(isOne ? 'Clear cooldown' : 'Clear cooldowns', 'wake', {
      provider: name,
      key: group.map((each) => each.key.fingerprint).join(','),
    }),
  });
}

export function ofQueue({ name, queued }: ProviderStatus): Problem[] {
  if (queued === 0) return [];
  return [
    problem({
      id: `queue ${name}`,
      level: 'warn',
      title: `${name} is at its configured limit`,
      response: `Its queue holds ${counted(queued, 'request')}.`,
      next: 'Ends as room comes free',
    }),
  ];
}
