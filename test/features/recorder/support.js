import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../support/process.js';
import { startChain } from '../../support/proxy.js';

/** `startChain`, with a recorder. `recorded()` stops the proxy, and gives the records in its current file. */
export async function startRecording(scripts, { recorder, top, route, ...rest } = {}) {
  const folder = scratchFolder();
  const path = join(folder, 'requests.jsonl');
  const chain = await startChain(scripts, {
    route: { retry: { attempts: 1 }, ...route },
    top: { recorder: { path, ...recorder }, ...top },
    ...rest,
  });
  const recorded = () => chain.proxy.close().then(() => recordsIn(path));
  return { ...chain, folder, path, recorded };
}

export const recordsIn = (path) => readFileSync(path, 'utf8').trimEnd().split('\n').map(JSON.parse);
export const idOf = ({ headers }) => headers['x-request-id'];
export const asking = (content) => ({ messages: [{ role: 'user', content }] });
