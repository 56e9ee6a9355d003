// Whether anything leaks: 200,000 mixed requests, in three dialects, with faults, brown-outs and callers who leave.
import { once } from 'node:events';
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  bodyOf,
  call,
  here,
  history,
  PATHS,
  startProvider,
  startUnderstudy,
  streamBodyOf,
} from './support/rig.js';

const BATCHES = 5;
const BATCH = 40_000;
const CALLERS = 64;

const provider = await startProvider();
const flaky = { type: 'openai', base_url: `${provider.url}/flaky`, keys: 'one, two, three' };
const targets = ['a/bench', 'b/bench'];
const top = {
  providers: {
    a: { ...flaky, base_url: `${provider.url}/brownout`, endpoints: Object.keys(PATHS) },
    b: { ...flaky, max_concurrent: 16 },
  },
  defaults: {
    retry: { base_delay: '2ms' },
    timeouts: { first_token: '200ms', response: '200ms' },
    breaker: { cooldown: '100ms' },
    slow: { first_token: '100ms' },
  },
  routes: { chat: targets, rescued: { targets, resume: true, continuation: 1, hedge: '50ms' } },
};
const proxy = await startUnderstudy(provider, 'flaky', {
  top,
  ipc: true,
  nodeFlags: ['--expose-gc', '--import', here('gauge.js')],
});

const bodies = [
  {},
  { stream: true },
  { model: 'rescued', stream: true },
  { messages: history(20_000), stream: true },
].map((fields) => ({ body: bodyOf(fields) }));
for (const [dialect, path] of Object.entries(PATHS))
  bodies.push({ path, body: streamBodyOf(dialect, history(5000), { model: 'rescued' }) });
const agent = new Agent({ keepAlive: true });
const statuses = {};
const rows = [];
let sent = 0;

async function caller(until) {
  while (sent < until) {
    const number = sent++;
    const leavesEarly = number % 41 === 0 ? AbortSignal.timeout(2) : undefined;
    const leavesMidway = number % 43 === 0 ? (response) => response.destroy() : undefined;
    const { body, path } = bodies[number % bodies.length];
    const status = await call(proxy, body, {
      path,
      agent,
      signal: leavesEarly,
      onFirstBytes: leavesMidway,
    });
    statuses[status || 'left'] = (statuses[status || 'left'] ?? 0) + 1;
  }
}

for (let batch = 1; batch <= BATCHES; batch++) {
  await Promise.all(Array.from({ length: CALLERS }, () => caller(batch * BATCH)));
  await sleep(1500);
  proxy.child.send('report');
  rows.push({ requests: sent, ...(await once(proxy.child, 'message'))[0] });
}
console.table(rows);
console.log('Replies:', statuses);
const metrics = await (await fetch(`${proxy.url}/metrics`)).text();
console.log(metrics.match(/^understudy_fallbacks_total.*degraded.*/gm));
process.exit();
