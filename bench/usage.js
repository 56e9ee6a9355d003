// Times `understudy usage` and `why` on a ledger of a million rows, and the CPU that writing a row takes.
// Usage: npm run build && node bench/usage.js [rows] [days] [since]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Backlog } from '../dist/src/features/spend/ledger/backlog.js';
import { LedgerFile } from '../dist/src/features/spend/ledger/file.js';

const [rows = 1_000_000, days = 30] = process.argv.slice(2, 4).map(Number);
const since = process.argv[4] ?? `${days}d`;
const CLI = fileURLToPath(new URL('../dist/src/cli/main.js', import.meta.url));
const ROWS_TO_A_WRITE = 2000;
const ROWS_TO_A_SESSION = 50;
const RUNS = 5;
const LIMIT_MS = 1000;

const sources = Array.from({ length: 40 }, (_, n) => ({
  client: `client-${n % 10}`,
  route: `route-${n % 4}`,
  provider: `provider-${n % 2}`,
  model: `model-${n % 8}`,
}));

/** The rows are spread evenly over the days before `end`. Twenty sessions are open at a time. */
function rowAt(n, end) {
  const failed = n % 19 === 0;
  return {
    at: Math.floor(end - days * 86_400_000 * (1 - n / rows)),
    request: `req_0123456789ab${n.toString(36).padStart(6, '0')}`,
    session: `session-${Math.floor(n / (20 * ROWS_TO_A_SESSION))}-${n % 20}`,
    user: `user-${n % 200}`,
    source: sources[n % sources.length],
    key: 'abcd1234',
    result: failed ? 'connection' : 'ok',
    purpose: failed ? 'recovery' : 'answer',
    usage: {
      prompt: 500 + (n % 977),
      completion: n % 311,
      cached: 0,
      cacheWrite: 0,
      reasoning: 0,
      estimated: failed,
    },
    usd: (1000 + (n % 4999)) / 1e6,
    counted: !failed,
  };
}

async function fill(file) {
  const backlog = new Backlog();
  const end = Date.now();
  const before = process.cpuUsage();
  for (let n = 0; n < rows; n++) {
    const row = rowAt(n, end);
    backlog.add(row);
    backlog.end({
      request: row.request,
      at: row.at,
      ms: 900,
      stream: true,
      upstreamId: `req_${String(n).padStart(32, '0')}`,
    });
    if (backlog.size === ROWS_TO_A_WRITE) await backlog.writeTo(file);
  }
  await backlog.writeTo(file);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / rows;
}

function medianMs(args) {
  const times = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    execFileSync(process.execPath, [CLI, ...args], { maxBuffer: 2 ** 30 });
    return performance.now() - start;
  });
  return Math.round(times.sort((a, b) => a - b)[RUNS >> 1]);
}

const folder = mkdtempSync(join(tmpdir(), 'understudy-'));
try {
  const path = join(folder, 'usage.db');
  const file = await LedgerFile.open(path);
  const microseconds = await fill(file);
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  console.log(
    `${rows} rows over ${days} days: ${microseconds.toFixed(1)} µs of CPU and ${Math.round(statSync(path).size / rows)} bytes a row`,
  );
  console.log(`The process alone: ${medianMs(['--version'])} ms`);
  // The file stays open for writing, as it does while a proxy runs.
  for (const by of ['client', 'route', 'model', 'day', 'session', 'client,user']) {
    const args = ['usage', path, '--since', since, '--by', by];
    const [table, json] = [medianMs(args), medianMs([...args, '--json'])];
    console.log(`--by ${by.padEnd(11)}  ${table} ms, or ${json} ms with --json`);
    if (Math.max(table, json) > LIMIT_MS) process.exitCode = 1;
  }
  console.log(`why: ${medianMs(['why', rowAt(1, 0).request, path])} ms`);
  file.close();
} finally {
  rmSync(folder, { recursive: true, force: true });
}
