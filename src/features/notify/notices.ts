// The notices that can be read straight from the state. Those about targets need a memory: see incident.ts.
import { hostname } from 'node:os';
import { cooldownId, killsKey, type Reason } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { dollars } from '../spend/dollars.js';
import { HOUR_MS, MINUTE_MS, type Notice } from './notice.js';
import { listed } from './text.js';

const NEARLY_SPENT = 0.9;

const KEY_TROUBLE: Partial<Record<Reason, string>> = {
  auth: 'was refused as invalid or revoked',
  billing: 'is out of credit',
  forbidden: 'was refused access to a model',
};

export function keyNotices({ config, state }: FeatureHost, now: number): Notice[] {
  const dead = state.facts.all('cooldown').filter(({ reason, until }) => killsKey(reason) && until > now);
  const deadIds = new Set(dead.map(({ id }) => id));
  return dead.flatMap(({ id, reason }) => {
    const [name = '', fingerprint] = id.split(' ');
    const provider = config.providers.get(name);
    const place = provider?.keys.findIndex((key) => key.fingerprint === fingerprint) ?? -1;
    if (!provider || place < 0) return [];
    const { keys } = provider;
    const text = () => {
      const isLast = keys.every((key) => deadIds.has(cooldownId(provider, key)));
      const which = `Key ${place + 1} of ${keys.length} for ${name} (${fingerprint})`;
      return `${which} ${KEY_TROUBLE[reason]}.${isLast ? ` No key for ${name} works.` : ''}`;
    };
    // The quiet time is long, because a dead key is tried again only when its cooldown is over and traffic
    // comes, which may take all night.
    return { topic: `provider ${name}`, name: `key ${fingerprint} ${reason}`, quietMs: 12 * HOUR_MS, text };
  });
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
