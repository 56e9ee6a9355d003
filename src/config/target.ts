import { modelNamed } from '../../providers/models.js';
import { parseParams } from '../../providers/params.js';
import type { DialectName, Family, ModelProfile, Provider, Target, TargetOptions } from '../core/index.js';
import { listedWindowOf } from './catalogue.js';

/** A target on a route. A pattern's target is made again for each name that a caller sends. */
export function targetOf(route: string, provider: Provider, model: string, options: TargetOptions): Target {
  const id = `${provider.name}/${model}`;
  const profile = profileOf(provider, model, options);
  return {
    ...options,
    dialects: profile.name.includes('*')
      ? options.dialects
      : dialectsOf(provider, profile.family, options.dialects),
    provider,
    model,
    id,
    profile,
    parsedParams: parseParams(options.params, options.defaultParams),
    breakerKey: `${route} ${id}`,
    label: model === '*' ? 'other' : model,
  };
}

/** What the config says outranks what the name suggests. */
function profileOf(provider: Provider, model: string, options: TargetOptions): ModelProfile {
  const named = modelNamed(options.baseModel ?? model);
  let listed: { window: number | undefined } | undefined;
  return {
    ...named,
    abilities: { ...named.abilities, ...options.capabilities },
    window: options.contextWindow,
    outputLimit: options.maxOutputTokens ?? named.outputLimit,
    listedWindow() {
      listed ??= { window: listedWindowOf(provider, named) };
      return listed.window;
    },
  };
}

/** Those of a provider's dialects that a model of this family is asked in. */
function dialectsOf(
  { quirks: { familyByDialect } }: Provider,
  family: Family,
  listed: readonly DialectName[],
): readonly DialectName[] {
  if (!familyByDialect) return listed;
  const own = listed.filter((name) => familyByDialect[name] === family);
  const common = listed.filter((name) => !familyByDialect[name]);
  return [own, common].find((names) => names.length > 0) ?? listed;
}
