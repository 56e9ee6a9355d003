import { isMapping } from '../../config/tree.js';
import { REASONS } from '../../core/index.js';
import type { Deployment } from './deployments.js';
import { groupsOf, placesOf } from './groups.js';
import { compact, type Fields, type Section } from './section.js';
import type { Parts } from './settings.js';

const FILTERED = 'content_policy_fallbacks';

/** A route for each `model_name`: its deployments, and then its fallbacks. */
export function routesOf(deployments: readonly Deployment[], parts: Parts): Fields {
  const sections = [parts.router, parts.litellm];
  const { plain, tagged } = groupsOf(deployments, parts.router.flag('enable_tag_filtering') ?? false);
  const names = [...plain.keys()];
  const own = new Map([...plain].map(([name, group]) => [name, placesOf(group)]));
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

  const settingsFor = (name: string) => {
    const [group = [], ...others] = [name, ...fallbacksOf(name)].map((one) => plain.get(one) ?? []);
    const fallback_on = filtered.has(name) ? REASONS.filter((reason) => reason !== 'bad_request') : undefined;
    return compact({ fallback_on, ...ownSettings(group, others.flat(), parts) });
  };
  const routes = new Map<string, unknown>();
  const add = (name: string, targets: unknown[], settings: Fields | undefined) =>
    routes.set(name, settings ? { targets, ...settings } : targets);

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
    add(name, targets, settingsFor(name));
  }
  for (const [name, group] of tagged) add(name, placesOf(group), ownSettings(group, [], parts));
  for (const section of sections) {
    const aliases = section.section('model_group_alias');
    for (const alias of aliases.names) {
      const value = aliases.take(alias);
      // As in LiteLLM, an alias hides a model of the same name.
      for (const route of known(aliases, alias, [isMapping(value) ? value.model : value], names))
        if (alias !== route) add(alias, [{ route }], settingsFor(route));
    }
  }
  return Object.fromEntries(routes);
}

/** A guard belongs to a route, so a route has the guardrails of every deployment that it can reach. */
function ownSettings(
  group: readonly Deployment[],
  fallbacks: readonly Deployment[],
  { guardrails, cache }: Parts,
): Fields | undefined {
  const named = [...group, ...fallbacks].flatMap((one) => one.guardrails);
  return compact({
    guard: named.length > 0 ? guardrails.guardOf(named) : undefined,
    cache: group.every(({ kind }) => cache?.kinds?.includes(kind)) ? cache?.setting : undefined,
  });
}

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
      section.note(key, 'These now follow the other fallbacks, and serve after any failure.');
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
      section.note(key, `No imported model is named "${name}". Add it to \`targets\` as provider/model.`);
    return names.includes(name);
  });
}
