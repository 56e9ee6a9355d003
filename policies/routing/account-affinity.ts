import type { Config, PolicyContext, Route, Selector } from '../../src/core/index.js';

/**
 * Sends a request that names a file, a vector store or a conversation to the account that holds them: the
 * passthrough provider's first key. Undefined where that would change nothing.
 */
export function accountAffinity(
  { passthrough: home, clients, routes }: Config,
  { targets }: Route,
): Selector | undefined {
  if (!home) return undefined;
  const reachesHome = targets.some(({ provider }) => provider === home);
  // Nobody chose the default, so a file on another provider's route may well have been put there directly.
  const isDefault = clients.length === 0 && routes.get('*')?.targets[0]?.provider === home;
  const isOneAccount =
    targets.every(({ provider }) => provider === home) && home.keys.length === 1 && !home.keySource;
  if (reachesHome ? isOneAccount && clients.length === 0 : isDefault) return undefined;

  return {
    pickKey: (context, { provider }) => (provider === home && itemIn(context) ? home.keys[0] : undefined),

    hold(context, { provider }) {
      const item = provider !== home && context.call.client.passthrough && itemIn(context);
      if (!item) return undefined;
      return { kind: 'out', reason: 'unsupported', lacks: `${item} that ${home.name} holds (passthrough)` };
    },

    choose(context) {
      const { name, passthrough } = context.call.client;
      const item = !passthrough && reachesHome && itemIn(context);
      if (!item) return undefined;
      const message = `The request names ${item}, and the client "${name}" needs \`passthrough: true\` to use one.`;
      return { kind: 'give-up', error: { status: 403, code: 'passthrough_not_allowed', message } };
    },
  };
}

function itemIn({ call: { endpoint }, body }: PolicyContext): string | undefined {
  if (endpoint.kind === 'account') return undefined;
  return endpoint.accountItem && body.derive(endpoint.accountItem);
}
