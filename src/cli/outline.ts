// A config as it was understood, so that a misreading can be seen. It shows no key and no prompt.
import type { Guard } from '../core/guard.js';
import {
  type Client,
  type Config,
  HASH_PREFIX,
  isCloud,
  type Provider,
  type Route,
  type Target,
} from '../core/index.js';

type Note = string | false | 0 | undefined;

const joined = (notes: Note[]) => notes.filter(Boolean).join(', ');
const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;
const dollars = (usd: number) => `$${usd.toLocaleString('en-US', { maximumFractionDigits: 12 })}`;
const ratesOf = ({ rpm, tpm }: { rpm?: number; tpm?: number }): Note[] => [
  rpm && `${rpm} rpm`,
  tpm && `${tpm} tpm`,
];

function aligned(rows: [name: string, notes: string][]): string[] {
  const width = rows.reduce((widest, [name]) => Math.max(widest, name.length), 0);
  return rows.map(([name, notes]) => `  ${name.padEnd(width)}  ${notes}`);
}

function keysOf({ keys, keySource, usesCallersKey }: Provider): string {
  if (usesCallersKey) return "the caller's own credential";
  if (isCloud(keySource)) return `${keySource.kind} credentials`;
  if (keySource) return `keys from a ${keySource.kind}`;
  if (!keys[0]?.secret) return 'no key';
  return `${counted(keys.length, 'key')} (${keys.map(({ fingerprint }) => fingerprint).join(' ')})`;
}

function notesOn(target: Target, isGrouped: boolean): string {
  const { provider, price, params, defaultParams, systemPrompt, contextWindow } = target;
  if (target.isDisabled) return 'disabled';
  return joined([
    // The query is left out: some gateways take a key there.
    provider.origin + provider.basePath,
    keysOf(provider),
    isGrouped && `weight ${target.weight}`,
    price && `${dollars(price.input)} in and ${dollars(price.output)} out per million tokens`,
    contextWindow && `a window of ${contextWindow} tokens`,
    params && `params (${Object.keys(params).join(' ')})`,
    defaultParams && `default_params (${Object.keys(defaultParams).join(' ')})`,
    systemPrompt && `a system prompt of ${counted(systemPrompt.length, 'character')}`,
  ]);
}

const guardOf = ({ checker, failsOpen }: Guard): [string, string] => [
  'guard',
  joined([
    typeof checker === 'function' ? 'a function' : new URL(checker.url).origin,
    failsOpen && 'fails open',
  ]),
];

function chainOf({ name, targets, guards = [] }: Route): string[] {
  const rows = targets.map((target): [string, string] => {
    const isGrouped = targets.some((other) => other !== target && other.priority === target.priority);
    return [`${target.priority + 1}. ${target.id}`, notesOn(target, isGrouped)];
  });
  return [name === '*' ? '* (any other model name)' : name, ...aligned([...guards.map(guardOf), ...rows])];
}

function limitsOf({ providers }: Config): string[] {
  const rows = [...providers.values()].flatMap(({ name, limits }): [string, string][] =>
    limits
      ? [[name, joined([...ratesOf(limits), limits.maxConcurrent && `${limits.maxConcurrent} at once`])]]
      : [],
  );
  return rows.length > 0 ? ["Providers' limits", ...aligned(rows)] : [];
}

function termsOf(client: Client): string {
  const { key, keys, jwt, blocked, budget, perUser, routes, expiresAt } = client;
  const hashes = keys.filter((each) => HASH_PREFIX.test(each)).length;
  return joined([
    counted(keys.length - (key.includes(',') ? 1 : 0), 'key') + (hashes > 0 ? ` (${hashes} hashed)` : ''),
    jwt && 'signed tokens',
    budget ? `a budget of ${dollars(budget.usd)} a ${budget.per}` : 'no budget',
    ...ratesOf(client),
    perUser &&
      `each user (${joined([perUser.budget && `${dollars(perUser.budget.usd)} a ${perUser.budget.per}`, ...ratesOf(perUser)])})`,
    blocked && `${blocked.size} blocked`,
    routes && `routes (${routes.join(' ')})`,
    client.direct && 'direct',
    client.passthrough && 'passthrough',
    expiresAt !== undefined && `until ${new Date(expiresAt - 1).toISOString().slice(0, 19)}Z`,
  ]);
}

function clientsOf({ clients, requiresKey }: Config): string[] {
  if (clients.length === 0)
    return [`Clients: none, so ${requiresKey ? 'no one may call' : 'callers need no key'}`];
  return ['Clients', ...aligned(clients.map((client) => [client.name, termsOf(client)]))];
}

/** In paragraphs of lines. */
export function outline(config: Config): string[][] {
  const routes = [...config.routes.values()];
  const routed = new Set(routes.flatMap(({ targets }) => targets.map(({ provider }) => provider.name)));
  const unrouted = [...config.directRoutes].filter(([name]) => !routed.has(name));
  return [
    ...routes.map(chainOf),
    ...unrouted.map(([name, route]) =>
      chainOf({ ...route, name: `${name}/MODEL (on no route; by this name only)` }),
    ),
    limitsOf(config),
    clientsOf(config),
  ];
}
