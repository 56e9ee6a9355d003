// The two lines with which a run begins.
import { Routing } from '../../config/routing.js';
import type { Config, Route, Target } from '../../core/index.js';
import { dollars } from '../../features/spend/dollars.js';
import { tariffOf } from '../../features/spend/prices/index.js';
import { CLASSES, type VendorName, vendorNamed } from './vendors.js';
import { spanInWords } from './words.js';

const NO_TOKENS = { prompt: 0, completion: 0, cached: 0, cacheWrite: 0, reasoning: 0, estimated: false };

/** The agent's model is not known yet, so this tells of the routes that its vendor's usual models would take. */
export function noticeOf(
  config: Config,
  agent: string,
  vendor: VendorName,
  file: string | undefined,
): string[] {
  const routing = new Routing(config);
  const usual = CLASSES.flatMap((size) => routing.find(vendorNamed(vendor)[size], 'chat', false) ?? []);
  const routes = usual.length > 0 ? usual : [...config.routes.values()].slice(0, 1);
  const inService = ({ targets }: Route) => targets.filter(({ isDisabled }) => !isDisabled);
  const fallbacks = routes.flatMap((route) => inService(route).slice(1));
  const [route] = routes as [Route];
  const { provider } = inService(route)[0] ?? (route.targets[0] as Target);

  const names = [...new Set(fallbacks.map((target) => target.provider.name))];
  const steps = [
    `${agent} goes to ${new URL(provider.origin).host} on ${provider.usesCallersKey ? 'its own credential' : `the proxy's key for ${provider.name}`}`,
    names.length > 0 && `falls back on ${names.join(' and then ')}`,
    route.resume && `${route.resume === 'whole' ? 'redoes' : 'resumes'} a broken answer`,
    route.waitOutMs && `waits out an outage for ${spanInWords(route.waitOutMs)}`,
  ].filter(Boolean) as string[];
  const budget = config.clients[0]?.budget;
  return [
    `Understudy: ${new Intl.ListFormat('en').format(steps)}.${file ? ` The config is ${file}.` : ''}`,
    (fallbacks.length > 0 ? billOf(fallbacks) : howToFallBack(file)) +
      (budget ? ` The budget is ${dollars(budget.usd)} a ${budget.per}.` : ''),
  ];
}

/** A config's routes are used as they are written, so setting a key would add nothing to them. */
function howToFallBack(file: string | undefined): string {
  const step = file
    ? "list it in the config's routes"
    : "set another vendor's key, such as OPENAI_API_KEY or ANTHROPIC_API_KEY";
  return `There is no fallback. To have one, ${step}, or give --fallback.`;
}

function billOf(fallbacks: Target[]): string {
  const byProvider = fallbacks.toSorted((a, b) => a.priority - b.priority);
  const prices = new Set(byProvider.map((target) => `${target.id} ${priceOf(target)}`));
  return `A fallback bills your key, per million tokens in/out: ${[...prices].join(', ')}.`;
}

function priceOf(target: Target): string {
  const tariff = tariffOf(target, Date.now());
  if (!tariff) return '(price unknown)';
  // A million tokens in one prompt would be charged at the higher rate of long prompts.
  const perMillion = (tokens: object) =>
    dollars(1000 * tariff({ ...NO_TOKENS, ...tokens })).replace(/\.00$/, '');
  return `${perMillion({ prompt: 1000 })}/${perMillion({ completion: 1000 })}`;
}
