// The built command with two workers.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'undici';
import { expect, onTestFinished } from 'vitest';
import { eventually, scratchFolder, startCli, startServing } from '../support/process.js';
import { HELLO, readReply } from '../support/proxy.js';

const WORKERS = ['--workers', '2'];

export const configOf = ({ url }, rest) => ({
  providers: { a: { base_url: url, keys: 'sk-a-0123456789' } },
  routes: { chat: ['a/m'] },
  ...rest,
});

/** A connection, and so one worker, that lasts for the current test. */
function connectTo(url) {
  const dispatcher = new Client(url);
  onTestFinished(() => dispatcher.destroy());
  const send = (path, init) => fetch(url + path, { ...init, dispatcher });
  const begin = (body, headers) =>
    send('/v1/chat/completions', {
      method: 'POST',
      headers,
      body: JSON.stringify({ model: 'chat', messages: HELLO, ...body }),
    });
  return {
    send,
    begin,
    chat: async (body, headers) => readReply(await begin(body, headers)),
    status: async () => (await send('/status.json')).json(),
    metrics: async (headers) => (await send('/metrics', { headers })).text(),
  };
}

export async function startWorkers(config, { args = [], ...options } = {}) {
  const proxy = await startServing(config, { ...options, args: [...WORKERS, ...args] });
  const lines = (message) =>
    proxy
      .output()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ msg }) => msg === message);
  return {
    ...proxy,
    lines,
    logged: (message, count = 1) => eventually(() => expect(lines(message)).toHaveLength(count)),
    pidOf: (number) => lines('worker started').findLast(({ worker }) => worker === number).pid,
    /** A connection to each worker. A request's id begins with a tag of the process that made it. */
    async connections() {
      const byTag = new Map();
      await eventually(async () => {
        const connection = connectTo(proxy.url);
        const response = await connection.send('/healthz');
        await response.text();
        byTag.set(response.headers.get('x-request-id').slice(0, 16), connection);
        expect(byTag.size).toBe(2);
      });
      return [...byTag.values()];
    },
    reload(text) {
      writeFileSync(proxy.file, typeof text === 'string' ? text : JSON.stringify(text));
      proxy.child.kill('SIGHUP');
    },
  };
}

/** The exit code and the output of a start that is expected to fail. */
export async function failedStart(config, args = ['--port', '0']) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(config));
  const { exited, output } = startCli(['serve', ...WORKERS, ...args], { cwd });
  return [await exited, output()];
}

/** The value of the one series that is spelt so. */
export const seriesIn = (metrics, series) =>
  Number(
    metrics
      .split('\n')
      .find((line) => line.startsWith(`${series} `))
      ?.slice(series.length),
  );
