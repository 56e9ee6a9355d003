// What the input of an agent's task costs through the proxy, over what it costs when asked of the vendor directly.
// Usage: npm run build && node bench/caching.js
import { pino } from 'pino';
import { createProxy } from '../dist/src/index.js';
import { CALLERS } from './caching/callers.js';
import { TURNS, taskAt } from './caching/task.js';
import { startVendor, VENDORS } from './caching/vendors.js';

const MAX_RATIO = 1.15;
/** Each key is an account with a cache of its own, so a conversation that changes key pays for it. */
const KEYS = ['sk-bench-first-account', 'sk-bench-second-account', 'sk-bench-third-account'];

async function runTask(caller, url, model) {
  for (let turn = 0; turn < TURNS; turn++) {
    const { path, headers, body } = caller(taskAt(turn), model);
    const reply = await fetch(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Turn ${turn} got a ${reply.status}: ${text}`);
  }
}

async function billFor(vendor, run) {
  const fake = await startVendor(vendor);
  await run(fake.url).finally(fake.stop);
  return fake.bill;
}

const directly = (vendor) => billFor(vendor, (url) => runTask(CALLERS[vendor.dialect], url, vendor.model));

const throughProxy = (vendor, caller) =>
  billFor(vendor, async (url) => {
    const config = {
      providers: { vendor: { ...vendor.provider, base_url: url + vendor.basePath, keys: KEYS } },
      routes: { agent: [`vendor/${vendor.model}`] },
    };
    const proxy = await createProxy(config, { log: pino({ level: 'error' }), env: {} });
    await runTask(caller, await proxy.listen({ port: 0 }), 'agent').finally(() => proxy.close());
  });

const rows = {};
for (const [name, vendor] of Object.entries(VENDORS)) {
  const { cost, tokens } = await directly(vendor);
  rows[name] = {};
  for (const dialect of Object.keys(CALLERS)) {
    const ratio = (await throughProxy(vendor, CALLERS[dialect])).cost / cost;
    rows[name][dialect] = Number(ratio.toFixed(2));
    if (ratio > MAX_RATIO) process.exitCode = 1;
  }
  rows[name]['with no cache'] = Number((tokens / cost).toFixed(2));
}
console.table(rows);
if (process.exitCode) console.error(`A task cost over ${MAX_RATIO} times what it does directly.`);
