import { CALLERS_KEY, killsKey } from '../../../core/index.js';
import type { Problem, ProviderStatus } from '../shape.js';
import { counted } from '../text.js';
import { action, earliest, groupBy, problem } from './problem.js';

/** One problem for each way in which a provider's keys are dead. */
export function ofKeys({ name, keys }: ProviderStatus): Problem[] {
  const dead = keys.flatMap((key) => {
    const rest = key.rests.find(({ reason }) => killsKey(reason));
    const label = keys.length > 1 ? `${key.number} of ${keys.length} (${key.fingerprint})` : key.fingerprint;
    return rest ? { key, rest, label } : [];
  });
  return [...groupBy(dead, ({ rest }) => rest.reason)].map(([reason, group]) => {
    const [{ rest, label }] = group;
    const { message, injected, model } = rest;
    const isOne = group.length === 1;
    const [be, they, their] = isOne ? ['is', 'It', 'its'] : ['are', 'They', 'their'];
    const fault = { auth: `${be} refused`, billing: `${be} out of credit` }[reason] ?? `may not use ${model}`;
    const others = keys.filter(
      (key) => !key.rests.some((other) => other.model === null || other.model === model),
    );
    const named = label === CALLERS_KEY.fingerprint ? "The caller's own account at" : `Key ${label} of`;
    return problem({
      id: `keys ${reason} ${name}`,
      level: 'warn',
      title: `${isOne ? named : `${group.length} keys of`} ${name} ${fault}`,
      cause: { reason, message, injected },
      response:
        others.length > 0
          ? `${they} ${be} in cooldown, and ${their} calls go to ${counted(others.length, 'other key')}.`
          : `${they} ${be} in cooldown. With no other key ready, ${name} is skipped wherever another target can serve.`,
      details: group.map((each) => `Key ${each.label}, for ${each.rest.model ?? 'all models'}`),
      next: 'Tried again',
      next_at: earliest(group.map((each) => each.rest.until)),
      action: action(isOne ? 'Clear cooldown' : 'Clear cooldowns', 'wake', {
        provider: name,
        key: group.map(({ key }) => key.fingerprint).join(','),
      }),
    });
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
