import type { Policy } from '../core/index.js';

/** For each hook, the policies' functions that implement it, in order. */
export type Pipeline = { readonly [Hook in keyof Policy]-?: readonly NonNullable<Policy[Hook]>[] };

export function pipelineOf(policies: readonly Policy[]): Pipeline {
  const all = <Hook extends keyof Policy>(hook: Hook) =>
    policies.flatMap((policy) => policy[hook] ?? []) as NonNullable<Policy[Hook]>[];
  return {
    order: all('order'),
    pickKey: all('pickKey'),
    hold: all('hold'),
    choose: all('choose'),
    prepare: all('prepare'),
    options: all('options'),
    extendTimeout: all('extendTimeout'),
    hedgeTarget: all('hedgeTarget'),
    onFailure: all('onFailure'),
    atFinish: all('atFinish'),
    started: all('started'),
    committed: all('committed'),
    ended: all('ended'),
  };
}

/** The first answer that one of the hooks gives. */
export function ask<S, A, B, R>(
  hooks: readonly ((context: S, a: A, b: B) => R | undefined)[],
  context: S,
  a?: A,
  b?: B,
): R | undefined {
  for (const hook of hooks) {
    const answer = hook(context, a as A, b as B);
    if (answer !== undefined) return answer;
  }
  return undefined;
}
