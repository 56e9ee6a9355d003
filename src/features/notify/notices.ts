// The notices that can be read straight from the state. Those about targets need a memory: see incident.ts and standby.ts.
import { hostname } from 'node:os';
import { CALLERS_KEY, killsKey } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import type { KeyStatus, ProviderStatus } from '../health/shape.js';
import { dollars } from '../spend/dollars.js';
import { HOUR_MS, MINUTE_MS, type Notice } from './notice.js';
import { listed } from './text.js';

const NEARLY_SPENT = 0.9;

const KEY_TROUBLE: Record<string, string> = {
  auth: 'was refused as invalid or revoked',
  billing: 'is out of credit',
  forbidden: 'was refused access to a model',
};

/** Why a key is known to be dead: by its cooldowns, or by its idle probe. */
function refusalsOf({ rests, state, refusal }: KeyStatus) {
  const probed = state === 'failing' && refusal ? [{ ...refusal, only_for: null }] : [];
  return [...rests, ...probed].filter(({ reason }) => killsKey(reason));
}

export function keyNotices({ name, keys }: ProviderStatus): Notice[] {
  const isLast = keys.every((key) => refusalsOf(key).some(({ reason }) => reason !== 'forbidden'));
  // A caller's own credential is not the operator's to mend.
  const own = keys.filter(({ fingerprint }) => fingerprint !== CALLERS_KEY.fingerprint);
  return own.flatMap((key) =>
    refusalsOf(key).map(({ reason, only_for }) => {
      const { number, of, fingerprint } = key;
      const trouble = `${KEY_TROUBLE[reason]}${only_for ? `, for one ${only_for}` : ''}`;
      const text = () =>
        `Key ${number} of ${of} for ${name} (${fingerprint}) ${trouble}.${isLast ? ` No key for ${name} works.` : ''}`;
      // The quiet time is long, because a dead key is tried again only when its cooldown is over and traffic
      // comes, which may take all night.
      return { topic: `provider ${name}`, name: `key ${fingerprint} ${reason}`, quietMs: 12 * HOUR_MS, text };
    }),
  );
}

export function budgetNotices(host: FeatureHost): Notice[] {
  return host.budgets().flatMap(({ client, per, periodStart, spentUsd, limitUsd }) => {
    // A budget of nothing shuts a client out on purpose.
    if (limitUsd === 0 || spentUsd < NEARLY_SPENT * limitUsd) return [];
    const isUsedUp = spentUsd >= limitUsd;
    const text = () => {
      const sums = `${dollars(spentUsd)} of ${dollars(limitUsd)} a ${per}`;
      return isUsedUp
        ? `The client ${client} has used up its budget (${sums}), and its requests are refused.`
        : `The client ${client} has spent ${Math.floor((100 * spentUsd) / limitUsd)}% of its budget (${sums}).`;
    };
    const name = `${client} ${per} ${periodStart} ${limitUsd} ${isUsedUp}`;
    return { topic: 'budgets', name, quietMs: 24 * HOUR_MS, text };
  });
}

/**
 * The notice gives only line numbers. The cause may quote the refused file, whose secrets we do not know and
 * so cannot redact.
 */
export function reloadNotices({ refusedReload, config }: FeatureHost): Notice[] {
  if (!refusedReload) return [];
  const { cause } = refusedReload;
  const text = () => {
    const lines = [...cause.matchAll(/^[^:\n]+\.(?:ya?ml|json):(\d{1,5}):/gm)].map(
      ([, line]) => `line ${line}`,
    );
    const where = lines.length > 0 ? ` (${listed(lines)})` : '';
    return `A config reload was refused on ${hostname()}${where}, so the old config stays in use. The log and the status page say why.`;
  };
  return [{ topic: 'config', name: `${config.hash} ${cause}`, quietMs: MINUTE_MS, text }];
}
