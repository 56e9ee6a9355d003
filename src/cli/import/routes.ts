import { isMapping } from '../../config/tree.js';
import { REASONS } from '../../core/index.js';
import type { Deployment } from './deployments.js';
import type { Section } from './section.js';

const FILTERED = 'content_policy_fallbacks';

/** A route for each `model_name`: its deployments, and then its fallbacks. */
export function routesOf(
  deployments: readonly Deployment[],
  sections: readonly Section[],
): Record<string, unknown> {
  const names = [...new Set(deployments.map(({ name }) => name))];
  const own = new Map(names.map((name) => [name, placesOf(deployments.filter((one) => one.name === name))]));
  const read = (key: string) => fallbacksIn(sections, key, names);
  const [usual, overflows, filtered] = [read('fallbacks'), read('context_window_fallbacks'), read(FILTERED)];
  const defaults =
    usual.get('*') ??
    sections.flatMap((section) =>
      known(section, 'default_fallbacks', section.list('default_fallbacks'), names),
    );
  const fallbacksOf = (name: string) =>
    [
      ...new Set([usual.get(name) ?? defaults, overflows.get(name) ?? [], filtered.get(name) ?? []].flat()),
    ].filter((other) => other !== name);

  const routes = new Map<string, unknown>();
  for (const name of names) {
    // A route that is named brings its own fallbacks along, which this one did not ask for.
    const rest = fallbacksOf(name).flatMap((other) =>
      fallbacksOf(other).length === 0 ? [{ route: other }] : (own.get(other) as unknown[]),
    );
    const targets = [
      ...new Map(
        [...(own.get(name) as unknown[]), ...rest].map((place) => [JSON.stringify(place), place]),
      ).values(),
    ];
    const fallback_on = REASONS.filter((reason) => reason !== 'bad_request');
    routes.set(name, filtered.has(name) ? { targets, fallback_on } : targets);
  }
  for (const section of sections) {
    const aliases = section.section('model_group_alias');
    for (const alias of aliases.names) {
      const value = aliases.take(alias);
      for (const route of known(aliases, alias, [isMapping(value) ? value.model : value], names))
        if (!routes.has(alias)) routes.set(alias, [{ route }]);
    }
  }
  return Object.fromEntries(routes);
}

/** Deployments of one name and one `order` are a group. */
function placesOf(deployments: readonly Deployment[]): unknown[] {
  const orders = [...new Set(deployments.map(({ order }) => order))].sort((a, b) => a - b);
  return orders.map((order) => {
    const group = deployments.filter((one) => one.order === order).map(({ target }) => target);
    if (group.length > 1) return { group: group.map(shortened) };
    const { weight, ...alone } = group[0] as Deployment['target'];
    return shortened(alone);
  });
}

const shortened = (target: Deployment['target']) =>
  Object.keys(target).length === 2 ? `${target.provider}/${target.model}` : target;

function fallbacksIn(
  sections: readonly Section[],
  key: string,
  names: readonly string[],
): Map<string, string[]> {
  const fallbacks = new Map<string, string[]>();
  for (const section of sections) {
    const entries = section
      .list(key)
      .flatMap((entry) => (isMapping(entry) ? Object.entries(entry) : Object.entries({ '*': entry })));
    if (entries.length > 0 && key !== 'fallbacks')
      section.lose(key, 'These now follow the other fallbacks, and serve after any failure.');
    for (const [name, others] of entries) {
      if (name !== '*' && known(section, key, [name], names).length === 0) continue;
      fallbacks.set(name, [...(fallbacks.get(name) ?? []), ...known(section, key, [others].flat(), names)]);
    }
  }
  return fallbacks;
}

function known(
  section: Section,
  key: string,
  wanted: readonly unknown[],
  names: readonly string[],
): string[] {
  return wanted.map(String).filter((name) => {
    if (!names.includes(name))
      section.lose(key, `No imported model is named "${name}". Add it to \`targets\` as provider/model.`);
    return names.includes(name);
  });
}
