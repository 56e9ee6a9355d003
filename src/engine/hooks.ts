import type { Evaluate, Key, Policy, PolicyContext, Unavailable } from '../core/index.js';

/** For each hook, the policies' functions that implement it, in order. */
export type Hooks = { readonly [Hook in keyof Policy]-?: readonly NonNullable<Policy[Hook]>[] };

export function hooksOf(policies: readonly Policy[]): Hooks {
  const all = <Hook extends keyof Policy>(hook: Hook) =>
    policies.flatMap((policy) => policy[hook] ?? []) as NonNullable<Policy[Hook]>[];
  return {
    plan: all('plan'),
    pickKey: all('pickKey'),
    hold: all('hold'),
    choose: all('choose'),
    prepare: all('prepare'),
    extendTimeout: all('extendTimeout'),
    hedgeTarget: all('hedgeTarget'),
    interrupt: all('interrupt'),
    onFailure: all('onFailure'),
    atFinish: all('atFinish'),
    started: all('started'),
    running: all('running'),
    committed: all('committed'),
    ended: all('ended'),
  };
}

/** The first answer that one of the hooks gives. */
export function ask<A, B, R>(
  hooks: readonly ((context: PolicyContext, a: A, b: B) => R | undefined)[],
  context: PolicyContext,
  a?: A,
  b?: B,
): R | undefined {
  for (const hook of hooks) {
    const answer = hook(context, a as A, b as B);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

const READY: readonly Unavailable[] = [];

/** Tells the key that a target would use, and all that holds it back. */
export function evaluator(hooks: Hooks, context: PolicyContext): Evaluate {
  return (target) => {
    const key = ask(hooks.pickKey, context, target) as Key;
    let holds = READY;
    for (const hook of hooks.hold) {
      const hold = hook(context, target, key);
      if (hold) holds = [...holds, hold];
    }
    return { target, key, holds };
  };
}
