import { modelNamed } from '../../../providers/models.js';
import { type Config, type EndpointName, isConversational, type Target } from '../../core/index.js';

/** A model to try, with the endpoint that it is thought to serve. */
export interface ProbeTarget {
  readonly target: Target;
  readonly endpoint: EndpointName;
  readonly routes: string[];
  /**
   * False for a model for audio, images and the like, for which no request is both cheap and sure to be
   * valid.
   */
  readonly isProbed: boolean;
}

/** Each distinct target once, however many routes share it. A provider on no route appears as `provider/*`. */
export function probeTargetsOf({ routes, directRoutes }: Config): ProbeTarget[] {
  const semanticRoutes = new Set([...routes.values()].map(({ cache }) => cache?.semantic?.route));
  const probeTargets = new Map<string, ProbeTarget>();
  for (const { name, targets } of routes.values()) {
    const routeEmbeds = semanticRoutes.has(name) || modelNamed(name).endpoints.includes('embeddings');
    for (const target of targets) {
      const endpoint = endpointOf(target, routeEmbeds || isEmbedding(target, targets));
      // A target's own params can be what a provider refuses.
      const identity = JSON.stringify([target.id, endpoint, target.params]);
      const probeTarget = probeTargets.get(identity) ?? {
        target,
        endpoint,
        routes: [],
        isProbed: isProbed(target),
      };
      if (!probeTarget.routes.includes(name)) probeTarget.routes.push(name);
      probeTargets.set(identity, probeTarget);
    }
  }
  const routed = [...probeTargets.values()];
  const unrouted = [...directRoutes.values()]
    .flatMap(({ targets }) => targets)
    .filter(({ provider }) => !routed.some(({ target }) => target.provider === provider));
  return [
    ...routed,
    ...unrouted.map((target): ProbeTarget => ({ target, endpoint: 'chat', routes: [], isProbed: true })),
  ];
}

const canProbe = (name: Target['dialects'][number]) => isConversational(name) || name === 'embeddings';

function isProbed({ profile, dialects }: Target): boolean {
  return (
    dialects.some(canProbe) && !profile.endpoints.some((name) => !canProbe(name) && dialects.includes(name))
  );
}

function isEmbedding({ id, model, equivalentTo, profile }: Target, neighbours: readonly Target[]): boolean {
  const hasTwin = neighbours.some((other) => other.equivalentTo === model || other.equivalentTo === id);
  return hasTwin || equivalentTo !== undefined || profile.endpoints.includes('embeddings');
}

function endpointOf({ provider: { endpoints } }: Target, embeds: boolean): EndpointName {
  const likely: EndpointName[] = embeds ? ['embeddings'] : ['chat', 'responses'];
  return (
    likely.find((name) => endpoints.includes(name)) ??
    endpoints.find((name) => name !== 'messages' && canProbe(name)) ??
    'chat'
  );
}
