// The README's own config, in front of two scripted vendors.
import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { eventually } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, sendJson, startUpstream } from '../../support/upstream.js';
import { bearer, saying, statusAt, woundClock } from './support.js';

const README = readFileSync(new URL('../../../README.md', import.meta.url), 'utf8');
const CONFIG = [...README.matchAll(/^```yaml\n(.*?)^```/gms)]
  .map(([, yaml]) => parse(yaml))
  .find(({ routes }) => routes?.['gpt-*']);

/** A model that callers name through the pattern `openai/gpt-*`, and that route's fallback. */
export const GPT = 'openai/gpt-5.4';
export const CLAUDE = CONFIG.routes['gpt-*'].targets[1];

export const gptAnswers = answers('Fine.');
export const claudeAnswers = ({ body: { model } }, response) =>
  sendJson(response, 200, {
    ...{ id: 'msg_1', type: 'message', role: 'assistant', model, stop_reason: 'end_turn' },
    content: [{ type: 'text', text: 'Fine.' }],
    usage: { input_tokens: 12, output_tokens: 8 },
  });

/**
 * Starts it on a wound clock. Assign to `vendors.openai` or `vendors.anthropic` to change what that one does.
 * `edit(config)` may change the config first.
 */
export async function startReadme(edit = () => {}) {
  const { clock, pass } = woundClock();
  const vendors = { openai: gptAnswers, anthropic: claudeAnswers };
  // A backoff would never end on a clock that stands still.
  const config = { ...structuredClone(CONFIG), providers: {}, defaults: { retry: false } };
  const upstreams = {};
  for (const name of Object.keys(vendors)) {
    upstreams[name] = await startUpstream((call, response) => vendors[name](call, response));
    config.providers[name] = { base_url: upstreams[name].url, keys: [`sk-${name}-0123456789`] };
  }
  edit(config);
  const proxy = await startProxy(config, { clock });
  const leaving = new AbortController();
  onTestFinished(() => leaving.abort());

  let sent = 0;
  /** Each request is a new one, and two callers take turns, so that a verdict is everyone's. */
  function ask(body, headers) {
    const init = { headers: { ...bearer(`caller-${++sent % 2}`), ...headers }, signal: leaving.signal };
    return proxy.chat({ model: 'gpt-5.4', ...saying(`Request ${sent}`), ...body }, init);
  }
  return {
    ...{ proxy, config, vendors, upstreams, clock, pass, ask },
    status: () => statusAt(proxy),
    async askTimes(count, body, headers) {
      for (let number = 0; number < count; number++) await ask(body, headers);
    },
    /** Sends requests that OpenAI is not going to answer, and waits until it has them. */
    async leaveWaiting(count) {
      const { calls } = upstreams.openai;
      const expected = calls.length + count;
      for (let number = 0; number < count; number++)
        ask({}, { 'x-request-id': `waits-${number}` }).catch(() => {});
      await eventually(() => calls.length >= expected || Promise.reject(new Error('Some have not arrived.')));
    },
  };
}
