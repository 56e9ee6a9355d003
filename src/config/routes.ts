import {
  type Config,
  type DialectName,
  keyOf,
  type Provider,
  type Route,
  type Target,
} from '../core/index.js';
import { resolveGuards } from './guard.js';
import { type Member, membersOf, placesOf } from './places.js';
import { nearest, type Path, quote, type Report, suggest } from './problems.js';
import { dialectsOf, PRESET_NAMES, presetOf, resolveProvider, type Scope } from './providers.js';
import type { ConfigSpec, SettingsSpec } from './schema/index.js';
import { resolveSettings, resolveTargetSettings } from './settings.js';
import { targetOf } from './target.js';

const FREE: Member['target']['price'] = { input: 0, output: 0 };

interface Plan {
  readonly name: string;
  readonly own: NonNullable<ConfigSpec['defaults']>;
  readonly members: readonly Member[];
}

function plansOf(spec: ConfigSpec, report: Report): Plan[] {
  return Object.entries(spec.routes ?? {}).map(([name, route]) => {
    for (const { entry, path } of placesOf(spec, name))
      if ('route' in entry) checkRouteName(entry.route, [...path, 'route'], spec, report);
    return { name, own: Array.isArray(route) ? {} : route, members: membersOf(spec, name, report) };
  });
}

/** Whether a provider is disabled, or is named only by targets that are. */
function isDisabled(name: string, spec: ConfigSpec, members: readonly Member[]): boolean {
  if (spec.providers && name in spec.providers) return spec.providers[name]?.enabled === false;
  return members.every(({ target }) => target.provider !== name || target.enabled === false);
}

/** YAML joins two items of a list into one text when the dash or comma between them is missing. */
function checkIsOneTarget({ target, path }: Member, spec: ConfigSpec, report: Report): void {
  const words = [...target.model.matchAll(/[\s,;]-?([^\s,;/]+)\//g)].map(([, name = '']) => name);
  const second = words.find((name) => presetOf(name) || Object.hasOwn(spec.providers ?? {}, name));
  if (second)
    report(
      path,
      `two targets have run together. Start the one on ${quote(second)} with a dash of its own, in line with the one above, or with a comma inside [ ].`,
    );
}

/** Resolves the providers that the config lists, and any preset that a target names without listing it. */
function providersOf(spec: ConfigSpec, members: readonly Member[], scope: Scope): Map<string, Provider> {
  const providers = new Map<string, Provider>();
  const listed = Object.keys(spec.providers ?? {});
  const add = (name: string, report: Report) => {
    // Where costs are counted, streams ask for their usage. An estimate would miss a model's hidden
    // reasoning, which is often most of the bill.
    const isBilled =
      Boolean(spec.ledger) || members.some(({ target }) => target.provider === name && target.price);
    const own = spec.providers?.[name];
    const problems: Parameters<Report>[] = [];
    const provider = resolveProvider(
      name,
      { ...own, stream_usage: own?.stream_usage ?? isBilled },
      { ...scope, report: (...problem) => problems.push(problem) },
    );
    // A disabled provider is never used, so it needs no key and its problems are not reported.
    if (provider && isDisabled(name, spec, members)) {
      providers.set(name, {
        ...provider,
        keySource: undefined,
        keys: provider.keys.length > 0 ? provider.keys : [keyOf('')],
      });
      return;
    }
    for (const problem of problems) report(...problem);
    if (provider) providers.set(name, provider);
  };
  for (const name of listed)
    add(name, (path, message) => scope.report(['providers', name, ...path], message));
  for (const { target, path } of members) {
    const name = target.provider;
    if (providers.has(name) || listed.includes(name)) continue;
    if (presetOf(name)) {
      add(name, (_, message) => scope.report(path, message));
    } else {
      const near = nearest(name, listed) ?? nearest(name, PRESET_NAMES);
      const fix = near ? `Did you mean "${near}"?` : 'Add it under `providers`, with its `base_url`.';
      scope.report(path, `no provider is named ${quote(name)}. ${fix}`);
    }
  }
  return providers;
}

/** Responses has no stop sequences, so a target that sets some is asked in chat where it can be. */
function dialectsFor(target: Member['target'], provider: Provider): DialectName[] {
  const dialects = dialectsOf(provider, target.endpoints ?? provider.endpoints);
  const stops = { ...target.default_params, ...target.params }.stop && dialects.includes('chat');
  return stops && !target.endpoints ? dialects.filter((name) => name !== 'responses') : dialects;
}

function targetFor(
  { name, own }: Plan,
  { target, priority }: Member,
  provider: Provider,
  spec: ConfigSpec,
): Target {
  const listed = spec.providers?.[provider.name];
  const price = target.price ?? (presetOf(provider.type)?.isPlan ? FREE : undefined);
  const forwarded = [
    spec.forward_headers,
    own.forward_headers ?? spec.defaults?.forward_headers,
    listed?.forward_headers,
  ];
  const resolved = targetOf(name, provider, target.model, {
    priority,
    weight: target.weight ?? 1,
    dialects: dialectsFor(target, provider),
    params: target.params,
    defaultParams: target.default_params,
    systemPrompt: target.system_prompt,
    baseModel: target.base_model,
    maxOutputTokens: target.max_output_tokens,
    contextWindow: target.context_window,
    capabilities: target.capabilities,
    price: price && {
      input: price.input,
      cachedInput: price.cached_input ?? price.input,
      output: price.output,
    },
    ...resolveTargetSettings(target, own, spec.defaults ?? {}),
    isDisabled: target.enabled === false || listed?.enabled === false,
    equivalentTo: target.equivalent_to,
    requiresFinishReason: target.requires_finish_reason ?? listed?.requires_finish_reason ?? true,
    forwardHeaders: [...new Set(forwarded.flatMap((names) => names || []))],
  });
  return target.model.includes('*') ? { ...resolved, model: '*', label: 'other' } : resolved;
}

export function checkRouteName(name: string, path: Path, spec: ConfigSpec, report: Report): void {
  const names = Object.keys(spec.routes ?? {});
  if (names.includes(name)) return;
  report(
    path,
    `no route is named ${quote(name)}. ${names.length > 0 ? suggest(name, names) : 'Add it under `routes`.'}`,
  );
}

function checkReferences(own: SettingsSpec, base: Path, spec: ConfigSpec, report: Report): void {
  const check = (name: string, ...path: Path) => checkRouteName(name, [...base, ...path], spec, report);
  if (own.summary_route) check(own.summary_route, 'summary_route');
  const checkSemantic = (semantic: SettingsSpec['semantic'], ...path: Path) => {
    if (!semantic) return;
    check(semantic.route, ...path, 'route');
    if (semantic.judge) check(semantic.judge, ...path, 'judge');
  };
  checkSemantic(own.semantic, 'semantic');
  checkSemantic((own.cache || undefined)?.semantic, 'cache', 'semantic');
}

/** A caller's credential is for one vendor, and a second provider on its route would be handed it too. */
function checkOneGetsCallersKey({ name, targets }: Route, report: Report): void {
  const takers = new Set(
    targets.filter(({ provider }) => provider.usesCallersKey).map(({ provider }) => provider.name),
  );
  if (takers.size < 2) return;
  report(
    ['routes', name],
    `${[...takers].map(quote).join(' and ')} each have \`auth: caller\`, and a caller's credential may go to only one provider. Give each a route of its own.`,
  );
}

export function resolveRouting(
  spec: ConfigSpec,
  scope: Scope,
): Pick<Config, 'providers' | 'routes' | 'directRoutes'> {
  const plans = plansOf(spec, scope.report);
  const defaults = spec.defaults ?? {};
  const members = plans.flatMap((plan) => plan.members);
  const providers = providersOf(spec, members, scope);

  for (const member of members) checkIsOneTarget(member, spec, scope.report);
  checkReferences(defaults, ['defaults'], spec, scope.report);
  for (const { name, own } of plans) {
    checkReferences(own, ['routes', name], spec, scope.report);
    if (name.split('*').length > 2)
      scope.report(['routes', name], 'a pattern has one `*`. Remove the others.');
    if ((own.stale_if_error || own.semantic) && !(own.cache ?? defaults.cache)) {
      scope.report(
        ['routes', name],
        '`stale_if_error` and `semantic` need a cache. Add `cache: { ttl: 5m }`.',
      );
    }
  }

  const routeOf = (plan: Plan): Route => {
    const targets = plan.members.flatMap((member) => {
      const provider = providers.get(member.target.provider);
      return provider ? targetFor(plan, member, provider, spec) : [];
    });
    // A caller's plan is paid for already, so a conversation does not stay on a fallback that bills it.
    const implied: SettingsSpec = targets[0]?.provider.usesCallersKey ? { stay_for: false } : {};
    const guards = resolveGuards(plan.own.guard ?? defaults.guard);
    return { name: plan.name, ...resolveSettings(plan.own, { ...implied, ...defaults }), targets, guards };
  };
  const routes = plans.map(routeOf);
  for (const route of routes) checkOneGetsCallersKey(route, scope.report);
  const directTo = (provider: string) => {
    const target = { provider, model: '*', enabled: !isDisabled(provider, spec, members) };
    return routeOf({ name: 'direct', own: {}, members: [{ target, priority: 0, path: [] }] });
  };
  return {
    providers,
    routes: new Map(routes.map((route) => [route.name, route])),
    directRoutes: new Map([...providers.keys()].map((name) => [name, directTo(name)])),
  };
}
