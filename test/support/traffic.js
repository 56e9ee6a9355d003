// Days of traffic in seconds: the real brown-out policies and state, with a queue of events for a clock.
import { avoidDegraded } from '../../policies/routing/brownout/avoid.js';
import { judgeTargets } from '../../policies/routing/brownout/judge.js';
import { observeTargets } from '../../policies/routing/brownout/observe.js';
import { resolveConfig } from '../../src/config/index.js';
import { ANONYMOUS, workloadOf } from '../../src/core/index.js';
import { State } from '../../src/state/state.js';
import { seededRandom } from './random.js';

export const DAY_MS = 86_400_000;
const START = 1_000_000;
const TICK_MS = 50;
const POLICIES = [avoidDegraded, observeTargets, judgeTargets];
const ENDPOINT = { name: 'chat', dialect: { effort: (body) => body.effort }, summary: () => ({}) };

/**
 * A healthy provider. Its first token is log-normal, with one call in 50 five times as late. It takes longer over
 * a long prompt and with reasoning, is half as slow again at the day's peak, and fails one call in 100.
 */
export function healthy(random, { body }, ms) {
  const spread = (sigma) =>
    Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
  const swing = 1.25 + 0.25 * Math.sin((2 * Math.PI * ms) / DAY_MS);
  const usualMs = 400 + body.roughTokens / 20 + (body.effort ? 6000 : 0);
  return {
    firstMs: usualMs * swing * spread(0.7) * (random() < 0.02 ? 5 : 1),
    msPerToken: 15 * swing * spread(0.3),
    tokens: Math.ceil(150 * spread(0.9)),
    fails: random() < 0.01,
  };
}

/** Prompts run from 100 to 100,000 tokens. One call in five is JSON, and one in ten reasons. */
function requestOf(random, route) {
  const body = { roughTokens: 100 * 1000 ** (random() ** 2), effort: random() < 0.1 ? 'high' : '' };
  return { route, body, endpoint: ENDPOINT, client: ANONYMOUS, token: '', stream: random() < 0.8 };
}

/** Gives the share of calls that went to the backup, and when the primary was first degraded. */
export function runTraffic({ perSecond, ms, seed, primary = healthy, stopsWhenDegraded = false }) {
  const random = seededRandom(seed);
  const provider = (name) => ({ type: 'openai', base_url: `http://${name}.invalid`, keys: [name] });
  const { routes } = resolveConfig({
    providers: { a: provider('a'), b: provider('b') },
    routes: { chat: ['a/m', 'b/m'] },
  });
  const route = routes.get('chat');
  const { targets } = route;
  let now = START;
  const state = new State(() => now);
  const agenda = new Map();
  const at = (time, action) => {
    const tick = Math.max(Math.ceil(time / TICK_MS), now / TICK_MS + 1);
    agenda.get(tick)?.push(action) ?? agenda.set(tick, [action]);
  };
  const result = { calls: 0, moved: 0, degradedAt: undefined };
  state.onFact(() => {
    result.degradedAt ??= now - START;
  });

  function serve(call) {
    const context = { call, body: call.body, state, targets, attempts: [], now, requestRandom: random() };
    const target = targets[avoidDegraded.hold(context, targets[0]) ? 1 : 0];
    result.calls++;
    if (target !== targets[0]) return void result.moved++;
    const reply = primary(random, call, now - START);
    const attempt = {
      leg: 0,
      target,
      workload: workloadOf(call, call.body),
      startedAt: now,
      heardAt: now,
      longestPauseMs: 0,
    };
    const tell = (step) => {
      context.now = now;
      for (const policy of POLICIES) {
        const learned = policy[step]?.(context, attempt);
        for (const event of Array.isArray(learned) ? learned : learned ? [learned] : []) {
          attempt.probe ||= event.kind === 'probe-began';
          state.apply(event);
        }
      }
    };
    const firstAt = now + reply.firstMs;
    const endAt = Math.min(
      firstAt + (reply.fails ? 0 : reply.tokens * reply.msPerToken),
      now + (reply.patienceMs ?? 600_000),
    );
    const isAnswered = !reply.fails && firstAt < endAt;
    const review = () => {
      if (attempt.result) return;
      if (attempt.committedAt) attempt.heardAt = now;
      if (now - attempt.committedAt >= 2000 + reply.msPerToken) attempt.msPerToken = reply.msPerToken;
      tell('running');
      at(now + (attempt.committedAt ? 1000 : 500), review);
    };
    const commit = () => {
      attempt.committedAt = attempt.heardAt = now;
      tell('committed');
    };
    tell('started');
    at(now + 500, review);
    if (isAnswered && call.stream) at(firstAt, commit);
    at(endAt, () => {
      if (isAnswered && !call.stream) commit();
      attempt.heardAt = now;
      attempt.result = isAnswered ? 'ok' : reply.fails ? 'server_error' : 'cancelled';
      if (reply.fails) attempt.failure = { reason: 'server_error' };
      attempt.usage = { completion: reply.tokens, reasoning: 0 };
      if (isAnswered) state.apply({ kind: 'served', breakerKey: target.breakerKey, at: now });
      tell('ended');
      if (attempt.probe)
        state.apply({ kind: 'probe-ended', breakerKey: target.breakerKey, startedAt: attempt.startedAt });
    });
  }

  let nextAt = START;
  for (; now < START + ms && !(stopsWhenDegraded && result.degradedAt); now += TICK_MS) {
    for (const action of agenda.get(now / TICK_MS) ?? []) action();
    agenda.delete(now / TICK_MS);
    while (nextAt <= now) {
      serve(requestOf(random, route));
      nextAt += (-1000 * Math.log(1 - random())) / perSecond;
    }
  }
  return { share: result.moved / result.calls, degradedAt: result.degradedAt };
}

export const BROWNOUTS = {
  'The first token takes 8 s longer': (reply) => ({ ...reply, firstMs: reply.firstMs + 8000 }),
  'Streams fall to 2 tokens a second': (reply) => ({ ...reply, msPerToken: 500 }),
  'Two calls in five fail': (reply, random) => ({ ...reply, fails: random() < 0.4 }),
  'It hangs, and callers leave after 10 s': (reply) => ({
    ...reply,
    firstMs: DAY_MS,
    fails: false,
    patienceMs: 10_000,
  }),
};

/** The milliseconds from a brown-out's start, after some thousands of healthy calls, to its verdict. */
export function timeToNotice(spoil, perSecond, seed) {
  const fromMs = Math.max(120_000, 3_000_000 / perSecond);
  const primary = (random, call, ms) =>
    ms < fromMs ? healthy(random, call, ms) : spoil(healthy(random, call, ms), random);
  const { degradedAt } = runTraffic({
    perSecond,
    seed,
    primary,
    ms: fromMs + 3_600_000,
    stopsWhenDegraded: true,
  });
  return degradedAt - fromMs;
}
