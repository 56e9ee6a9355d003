// Streams real text through the checks of an answer, and counts the alarms. Each file is one answer, told as text
// to a request that offers tools, as reasoning, and as a tool call's arguments.
//
//   npm run build && node bench/false-alarms.js [MEGABYTES] [FOLDER]
import { readdirSync, readFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { Body } from '../dist/src/core/index.js';
import { Judge } from '../dist/src/engine/upstream/checks/judge.js';
import { ReplyCheck } from '../dist/src/engine/upstream/reply-check.js';

const [megabytes = 60, folder = 'node_modules'] = process.argv.slice(2);
/** No model's answer is longer, so a longer file is told as several. */
const MAX_ANSWER = 256 * 1024;
const KINDS = {
  prose: { share: 0.2, has: (name) => /\.(?:md|txt|markdown)$|^(?:LICEN[CS]E|README|CHANGELOG)/i.test(name) },
  'JSON and lock files': { share: 0.2, has: (name) => /\.(?:json|lock|ya?ml)$/.test(name) },
  code: { share: 1, has: (name) => /^\.(?:[cm]?[jt]s|css|html|py|c|h|sh)$/.test(extname(name)) },
};
const TOOLS = ['read', 'write', 'run', 'search', 'get_weather'];
const body = Body.of({
  messages: [],
  tools: TOOLS.map((name) => ({ type: 'function', function: { name } })),
});

const say = (kind, text) => [{ kind, text: '' }, text];
const TELLINGS = {
  text: (text) => [say('text', text)],
  reasoning: (text) => [say('reasoning', text), say('text', 'Done.')],
  arguments: (text) => [[{ kind: 'tool-call', id: 'c', name: 'write', text: '' }, JSON.stringify({ text })]],
};

let events = 0;

/** The reason that an answer of these parts would fail for. Its deltas are of 1 to 13 characters. */
function alarmIn(parts) {
  const check = new ReplyCheck({}, new Judge({ body }, body), false);
  for (const [part, text] of parts) {
    check.read({ kind: 'open', part });
    for (let at = 0, end = 0; at < text.length; at = end) {
      end = at + 1 + (events++ % 13);
      const error = check.read({ kind: 'delta', text: text.slice(at, end) });
      if (error) return error.reason;
    }
    check.read({ kind: 'close' });
  }
  check.read({ kind: 'finish', reason: 'stop' });
  return check.verdict(undefined, true)?.reason;
}

// The stride spreads the sample over all the packages.
const entries = readdirSync(`${folder}/`, { recursive: true, withFileTypes: true });
const all = entries.flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : [])).sort();
const paths = ['package-lock.json', ...all.map((_, at) => all[(at * 1_000_003) % all.length])];

const table = {};
let left = megabytes * 2 ** 20;
const started = process.cpuUsage();
for (const [kind, { share, has }] of Object.entries(KINDS)) {
  const row = { MB: 0, answers: 0, text: 0, reasoning: 0, arguments: 0 };
  const most = Math.min(left, share * megabytes * 2 ** 20);
  let size = 0;
  for (const path of paths.filter((path) => has(basename(path)))) {
    if (size >= most) break;
    const file = readFileSync(path, 'utf8');
    size += Buffer.byteLength(file);
    for (let at = 0; at < file.length; at += MAX_ANSWER) {
      row.answers++;
      for (const [telling, partsOf] of Object.entries(TELLINGS)) {
        const reason = alarmIn(partsOf(file.slice(at, at + MAX_ANSWER)));
        if (!reason) continue;
        row[telling]++;
        console.log(`${reason} in ${telling}: ${path}, from ${at}`);
      }
    }
  }
  left -= size;
  table[kind] = { ...row, MB: Math.round((size / 2 ** 20) * 10) / 10 };
}
const { user, system } = process.cpuUsage(started);
console.table(table);
console.log(`${events} deltas, at ${((user + system) / events).toFixed(2)} µs of CPU each.`);
