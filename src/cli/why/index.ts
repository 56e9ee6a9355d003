import { existsSync } from 'node:fs';
import { ConfigError, loadAdminKey, loadLedger } from '../../config/index.js';
import { printable, printableLines } from '../../core/printable.js';
import type { RequestHistory } from '../../features/request-history.js';
import { askProxy } from './ask-proxy.js';
import { explain } from './explain.js';

export interface WhyOptions {
  config?: string;
  url?: string;
  key?: string;
  json?: boolean;
}

const DEFAULT_URL = 'http://127.0.0.1:4000';

/** Says what happened to a request. */
export async function why(id: string, ledgers: string[], options: WhyOptions): Promise<void> {
  const history = await find(id.trim(), ledgers, options);
  console.log(
    options.json
      ? printableLines(JSON.stringify(history, null, 2))
      : explain(history).map(printable).join('\n'),
  );
}

async function find(id: string, ledgers: string[], options: WhyOptions): Promise<RequestHistory> {
  const { config: file, url, key } = options;
  if (!id) throw new ConfigError("Give a request's id: the x-request-id header of its reply.");
  if (url !== undefined && ledgers.length > 0)
    throw new ConfigError('Give --url or ledger files, not both: a running proxy has its own ledger.');

  const paths = url !== undefined || ledgers.length > 0 ? ledgers : await configuredLedger(file);
  const kept = await findInLedgers(id, paths);
  if (kept) return kept;
  const notKept = paths.length > 0 ? `${paths.join(', ')}: no request has the id "${id}". ` : '';
  if (ledgers.length > 0) throw new ConfigError(printable(notKept.trim()));

  // A request that was turned away at the door is only in the proxy's memory.
  const told = await askProxy(url ?? DEFAULT_URL, id, key ?? (await loadAdminKey({ file })));
  if (typeof told === 'string') throw new ConfigError(printable(notKept + told));
  return told;
}

/** The config may be that of a proxy in a container, whose ledger is not here. */
async function configuredLedger(file: string | undefined): Promise<string[]> {
  const ledger = await loadLedger({ file });
  return ledger && existsSync(ledger.path) ? [ledger.path] : [];
}

async function findInLedgers(id: string, paths: readonly string[]): Promise<RequestHistory | undefined> {
  for (const path of paths) {
    const { LedgerFile } = await import('../../features/spend/ledger/file.js');
    const { findRequest } = await import('../../features/spend/ledger/requests.js');
    const file = await LedgerFile.read(path);
    const history = await findRequest(file, id).finally(() => file.close());
    if (history) return history;
  }
  return undefined;
}
