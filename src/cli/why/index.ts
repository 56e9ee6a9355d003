import { existsSync } from 'node:fs';
import { ConfigError, loadLedger } from '../../config/index.js';
import { printable, printableLines } from '../../core/printable.js';
import type { RequestHistory } from '../../features/request-history.js';
import type { SessionHistory } from '../../features/spend/report/histories.js';
import type { Snapshot } from '../../features/status/shape.js';
import { askProxy } from '../ask-proxy.js';
import { explain, explainSession } from './explain.js';

export interface WhyOptions {
  config?: string;
  url?: string;
  key?: string;
  last?: boolean;
  json?: boolean;
}

type Found = RequestHistory | SessionHistory;

/** Says what happened to a request, or in a session. */
export async function why(first: string | undefined, rest: string[], options: WhyOptions): Promise<void> {
  // With `--last` there is no id, so every argument is a ledger.
  const found = options.last
    ? await find(undefined, first === undefined ? [] : [first, ...rest], options)
    : await find(first?.trim() ?? '', rest, options);
  const lines = 'histories' in found ? explainSession(found) : explain(found);
  console.log(
    options.json ? printableLines(JSON.stringify(found, null, 2)) : lines.map(printable).join('\n'),
  );
}

/** With no `id`, it finds the latest request. */
async function find(id: string | undefined, ledgers: string[], options: WhyOptions): Promise<Found> {
  const { config: file, url } = options;
  if (id === '')
    throw new ConfigError(
      "Give a request's id (the x-request-id header of its reply), a session, or --last.",
    );
  if (url !== undefined && ledgers.length > 0)
    throw new ConfigError('Give --url or ledger files, not both: a running proxy has its own ledger.');

  const paths = url !== undefined || ledgers.length > 0 ? ledgers : await configuredLedger(file);
  const kept = paths.length > 0 ? await findKept(id, paths) : undefined;
  if (kept) return kept;
  const none = id ? `no request has the id "${id}", nor does a session` : 'no request is recorded';
  const notKept = paths.length > 0 ? `${paths.join(', ')}: ${none}. ` : '';
  if (ledgers.length > 0) throw new ConfigError(printable(notKept.trim()));

  // A request that was refused before it had a route is only in the proxy's memory.
  return findInMemory(id, options).catch((error) => {
    throw error instanceof ConfigError ? new ConfigError(printable(notKept) + error.message) : error;
  });
}

/** With no `id`, it finds the latest request that met trouble, since a proxy remembers no others. */
async function findInMemory(id: string | undefined, options: WhyOptions): Promise<RequestHistory> {
  if (id !== undefined)
    return askProxy<RequestHistory>(`/status/requests/${encodeURIComponent(id)}`, 'attempts', options);
  const [latest] = (await askProxy<Snapshot>('/status.json', 'requests', options)).requests;
  if (latest) return latest;
  throw new ConfigError('No request has met trouble at the proxy. Only a ledger keeps the others.');
}

/** The config may be that of a proxy in a container, whose ledger is not here. */
async function configuredLedger(file: string | undefined): Promise<string[]> {
  const ledger = await loadLedger({ file });
  return ledger && existsSync(ledger.path) ? [ledger.path] : [];
}

async function findKept(id: string | undefined, paths: readonly string[]): Promise<Found | undefined> {
  const { LedgerSet } = await import('../../features/spend/report/ledger-set.js');
  const { findInLedgers, findLatest, findSession } = await import('../../features/spend/report/histories.js');
  return LedgerSet.read(paths, async (set) =>
    id === undefined ? findLatest(set) : ((await findInLedgers(set, id)) ?? findSession(set, id)),
  );
}
