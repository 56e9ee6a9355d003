import { resolveConfig } from '../../../src/config/index.js';
import { Health } from '../../../src/features/health/index.js';
import { Notifier } from '../../../src/features/notify/notifier.js';
import { State } from '../../../src/state/state.js';
import { startUpstream } from '../../support/upstream.js';

export const MINUTE = 60_000;
export const HOOK_SECRET = 'T000/B000/hook-secret';

/** A webhook on loopback. Like Slack's, it refuses a body with no `text`. */
export async function startHook(script = (_call, response) => response.end('ok')) {
  const hook = await startUpstream((call, response) =>
    typeof call.body.text === 'string' ? script(call, response) : response.writeHead(400).end('no_text'),
  );
  return { ...hook, url: `${hook.url}/${HOOK_SECRET}`, texts: () => hook.calls.map(({ body }) => body.text) };
}

export function configOf(routes, top) {
  const provider = (name) => ({ base_url: 'http://127.0.0.1:9/v1', keys: [`sk-${name}-1`, `sk-${name}-2`] });
  return resolveConfig({ providers: { a: provider('a'), b: provider('b') }, routes, ...top }, { env: {} });
}

/** A notifier on a clock of the test's own, with ways to bring facts about. */
export function notifierOn(routes = { chat: ['a/big', 'b/spare'] }, { coordinator } = {}) {
  const time = { now: Date.now() };
  const clock = () => time.now;
  const state = new State(clock, coordinator);
  const host = { config: configOf(routes), state, clock, budgets: () => [], running: () => [] };
  host.health = new Health(host);
  const notifier = new Notifier(host);
  const publish = (kind, id, ms, fields) => {
    const epoch = (state.fact(kind, id)?.epoch ?? 0) + 1;
    state.apply({ kind, id, at: time.now, until: time.now + ms, epoch, ...fields });
  };
  const breaker = { reason: 'overloaded', cooldownMs: 30_000 };
  const slow = { symptom: 'first_token', usual: 150, current: 8000 };
  return {
    host,
    notifier,
    down: (id = 'chat a/big') => publish('breaker', id, 30_000, { ...breaker, open: true }),
    up: (id = 'chat a/big') => publish('breaker', id, 0, { ...breaker, open: false }),
    degrade: (isDegraded = true, fields = {}) =>
      publish('degradation', 'chat a/big', 5 * MINUTE, { ...slow, isDegraded, ...fields }),
    refuseKey(place, reason, model) {
      const { fingerprint } = host.config.providers.get('a').keys[place];
      publish('cooldown', ['a', fingerprint, model ?? []].flat().join(' '), 5 * MINUTE, {
        reason,
        strikes: 0,
      });
      return fingerprint;
    },
    /** Lets time pass, and gives the messages of that time. */
    async pass(ms = 3000) {
      const messages = [];
      for (const end = time.now + ms; time.now < end; ) {
        time.now += 1000;
        messages.push(...(await notifier.messages()));
      }
      return messages.map((text) => text.replace(/^Understudy: /, ''));
    },
  };
}
