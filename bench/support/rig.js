// Starts the processes that benchmarks need, and reads their cost from /proc. Linux only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), 'understudy-bench-'));
export const PATH = '/v1/chat/completions';
export const QUESTION = [
  { role: 'system', content: 'Answer in plain words.' },
  { role: 'user', content: 'Why does the sea look blue on a clear day?' },
];

const children = [];
process.on('SIGINT', () => process.exit(130));
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

/** Runs `commandFor(port)` and waits until it listens. */
export async function start(commandFor, { ipc } = {}) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const [program, ...args] = commandFor(String(port));
  const child = spawn(program, args, {
    cwd: scratch,
    stdio: ['ignore', 'ignore', 'inherit', ...(ipc ? ['ipc'] : [])],
  });
  children.push(child);
  while (child.exitCode === null) {
    const socket = connect(port, '127.0.0.1');
    const isUp = await once(socket, 'connect').catch(() => false);
    socket.destroy();
    if (isUp)
      return { child, port, url: `http://127.0.0.1:${port}`, base: '', stop: () => child.kill('SIGKILL') };
    await sleep(50);
  }
  throw new Error(`${program} ${args.join(' ')} did not start.`);
}

export const startProvider = () => start((port) => [process.execPath, here('provider.js'), port]);

export async function startBareProxy(provider, behaviour) {
  const proxy = await start((port) => [process.execPath, here('bare-proxy.js'), provider.url, port]);
  return { ...proxy, base: `/${behaviour}` };
}

/** The built proxy, with its metrics and log on. `top` adds to the config. */
export function startUnderstudy(
  provider,
  behaviour,
  { top, type = 'openai', target, route, nodeFlags = [], args = [], ipc } = {},
) {
  const config = {
    providers: {
      main: { type, base_url: `${provider.url}/${behaviour}`, keys: 'sk-bench-0123456789' },
    },
    routes: { chat: { targets: [{ provider: 'main', model: 'bench', ...target }], ...route } },
    ...top,
  };
  const commandFor = (port) => {
    const file = join(scratch, `${port}.yaml`);
    writeFileSync(file, JSON.stringify(config));
    return [
      process.execPath,
      ...nodeFlags,
      here('../../dist/src/cli/main.js'),
      'serve',
      '-c',
      file,
      '-p',
      port,
      ...args,
    ];
  };
  return start(commandFor, { ipc });
}

/** User and system time, over all of its threads. */
export function cpuMs({ child }) {
  const [user, system] = readFileSync(`/proc/${child.pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ')
    .slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** `VmRSS` is its memory now, and `VmHWM` the most that it has had. */
export function megabytes({ child }, field) {
  const line = readFileSync(`/proc/${child.pid}/status`, 'utf8')
    .split('\n')
    .find((line) => line.startsWith(field));
  return Math.round(Number.parseInt(line.slice(field.length + 1), 10) / 1024);
}

/** One call, read to its end. Resolves to its status, which is 0 if it broke off or `signal` ended it. */
export function call({ url, base }, body, { agent, signal, onFirstBytes, path = PATH } = {}) {
  return new Promise((resolve) => {
    request(url + base + path, { method: 'POST', agent, signal }, (response) => {
      response.once('data', () => onFirstBytes?.(response)).resume();
      response.on('error', () => {}).on('close', () => resolve(response.complete ? response.statusCode : 0));
    })
      .on('error', () => resolve(0))
      .end(body);
  });
}

export const bodyOf = (fields) =>
  Buffer.from(JSON.stringify({ model: 'chat', messages: QUESTION, ...fields }));

/** An agent's history of about this many bytes. */
export function history(bytes) {
  const messages = [...QUESTION];
  for (let step = 0; step * 1250 < bytes; step++) {
    const id = `call_${step}`;
    const asked = {
      id,
      type: 'function',
      function: { name: 'read_file', arguments: `{"path":"notes/${step}.txt"}` },
    };
    messages.push(
      { role: 'assistant', content: null, tool_calls: [asked] },
      {
        role: 'tool',
        tool_call_id: id,
        content: 'The tide came in at six, and the water was clear.\n'.repeat(18),
      },
      { role: 'assistant', content: `Note ${step} is about tides.` },
      { role: 'user', content: 'Read the next one.' },
    );
  }
  return messages;
}

export const PATHS = {
  chat: PATH,
  messages: '/v1/messages',
  responses: '/v1/responses',
  gemini: '/v1beta/models/chat:streamGenerateContent?alt=sse',
};

/** The same history as a streamed request of each dialect. */
export function streamBodyOf(dialect, [system, ...turns], more) {
  const fields = { stream: true, ...more };
  if (dialect === 'chat') return bodyOf({ ...fields, messages: [system, ...turns] });
  if (dialect === 'gemini') return geminiBodyOf(system, turns);
  const spelt = turns.map(({ role, content, tool_calls: [asked] = [], tool_call_id: answered }) => {
    const { id, function: { name, arguments: input } = {} } = asked ?? {};
    if (!asked && !answered) return { role, content };
    if (dialect === 'responses')
      return asked
        ? { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: input }
        : { type: 'function_call_output', call_id: answered, output: content };
    return asked
      ? { role, content: [{ type: 'tool_use', id: `toolu_${id}`, name, input: JSON.parse(input) }] }
      : { role: 'user', content: [{ type: 'tool_result', tool_use_id: `toolu_${answered}`, content }] };
  });
  return dialect === 'responses'
    ? bodyOf({ ...fields, messages: undefined, instructions: system.content, input: spelt, store: false })
    : bodyOf({ ...fields, system: system.content, messages: spelt, max_tokens: 4000 });
}

function geminiBodyOf(system, turns) {
  const partOf = ({ content, tool_calls: [asked] = [], tool_call_id: answered }) => {
    if (answered)
      return { functionResponse: { id: answered, name: 'read_file', response: { output: content } } };
    if (!asked) return { text: content };
    return {
      functionCall: { id: asked.id, name: asked.function.name, args: JSON.parse(asked.function.arguments) },
    };
  };
  const contents = turns.map((turn) => ({
    role: turn.role === 'assistant' ? 'model' : 'user',
    parts: [partOf(turn)],
  }));
  return Buffer.from(JSON.stringify({ systemInstruction: { parts: [partOf(system)] }, contents }));
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
