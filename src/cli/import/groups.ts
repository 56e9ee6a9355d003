// Which deployments serve a name, and how they share its load.
import type { Deployment } from './deployments.js';

/** LiteLLM shares a group's load by the first of these that is set. */
export const MEASURES = ['weight', 'rpm', 'tpm'] as const;

/**
 * The deployments of each route. A request here has no tags, so where they filter, each tag gets a route of its
 * own, and the plain name never reaches a deployment that was kept for some tags only.
 */
export function groupsOf(deployments: readonly Deployment[], filtersByTag: boolean) {
  const plain = new Map<string, Deployment[]>();
  const tagged = new Map<string, Deployment[]>();
  for (const name of new Set(deployments.map(({ name }) => name))) {
    const all = deployments.filter((one) => one.name === name);
    const tags = new Set(filtersByTag ? all.flatMap((one) => one.tags) : []);
    const withTag = (tag: string) => all.filter((one) => one.tags.includes(tag));
    const untagged = all.filter((one) => one.tags.length === 0);
    const isUniform = [...tags].every((tag) => withTag(tag).length === all.length);
    const usual = isUniform ? all : tags.has('default') ? withTag('default') : untagged;
    if (usual.length > 0) plain.set(name, usual);
    tags.delete('default');
    for (const tag of tags) tagged.set(`${name}:${tag}`, withTag(tag));
    if (tags.size === 0) continue;
    const names = [...tags].map((tag) => `"${name}:${tag}"`).join(' or ');
    const rest = usual.length > 0 ? 'is served whatever its tags' : 'gets a 404';
    all[0]?.params.note(
      'tags',
      `Tags in a request or on a key are not read. Callers must ask for ${names}, with no fallbacks. A request for "${name}" ${rest}.`,
    );
  }
  return { plain, tagged };
}

/** Deployments of one `order` are a group. Those with no share of its load follow it. */
export function placesOf(deployments: readonly Deployment[]): unknown[] {
  const orders = [...new Set(deployments.map(({ order }) => order))].sort((a, b) => a - b);
  return orders.flatMap((order) => {
    const group = deployments.filter((one) => one.order === order);
    const measure = MEASURES.find((name) => group.some(({ shares }) => shares[name] !== undefined));
    if (!measure) return [placeOf(group)];
    for (const { shares, params } of group) {
      if (shares[measure] === undefined)
        params.note(
          '',
          `Others of its name have \`${measure}\` and it has none, so it serves only when they fail.`,
        );
    }
    const [sharing, idle] = [
      group.filter(({ shares }) => shares[measure]),
      group.filter(({ shares }) => !shares[measure]),
    ];
    return [sharing.length > 0 && placeOf(sharing, measure), idle.length > 0 && placeOf(idle)].filter(
      Boolean,
    );
  });
}

function placeOf(group: readonly Deployment[], measure?: (typeof MEASURES)[number]): unknown {
  const members = group.map(({ target, shares }) => {
    if (measure && group.length > 1) return { ...target, weight: shares[measure] };
    return Object.keys(target).length === 2 ? `${target.provider}/${target.model}` : target;
  });
  return members.length > 1 ? { group: members } : members[0];
}
