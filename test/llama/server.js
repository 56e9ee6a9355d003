// llama.cpp's own server, on the tiny model unless it is given another.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, findProgram, freePort, scratchFolder, startProgram } from '../support/process.js';
import { MAX_CONTEXT, tinyModel } from './model.js';

export const LLAMA_SERVER = findProgram('llama-server');

function writeTinyModel() {
  const path = join(scratchFolder(), 'tiny.gguf');
  writeFileSync(path, tinyModel());
  return path;
}

/**
 * Starts a server that lasts for the current test, and puts `name` in its replies as the model. It has one slot,
 * so a call with no token limit keeps every other call waiting for minutes.
 */
export async function startLlama(name, { context = MAX_CONTEXT, flags = [], model = writeTinyModel() } = {}) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const key = `key-of-the-${name}-server`;
  const args = [
    ...['--model', model, '--alias', name, '--chat-template', 'chatml', '--offline'],
    ...['--host', '127.0.0.1', '--port', port, '--api-key', key, '--metrics'],
    ...['--ctx-size', context, '--parallel', 1, '--threads', 1, '--threads-http', 16, ...flags],
  ].map(String);
  const get = (path) => fetch(origin + path, { headers: { authorization: `Bearer ${key}` } });
  let running;

  const server = {
    provider: { type: 'llama.cpp', base_url: `${origin}/v1`, keys: [key] },
    async start() {
      running = startProgram(LLAMA_SERVER, args);
      await eventually(async () => {
        if (!(await get('/health').catch(() => undefined))?.ok) throw new Error(running.output());
      }, 45_000);
    },
    async kill() {
      running.child.kill('SIGKILL');
      await running.exited;
    },
    /** How many calls it has taken that wait for its slot. */
    async waiting() {
      return Number((await (await get('/metrics')).text()).match(/^llamacpp:requests_deferred (\d+)/m)[1]);
    },
  };
  await server.start();
  return server;
}
