import type {
  Editor,
  Evaluate,
  Key,
  Learner,
  Policies,
  PolicyContext,
  Recovery,
  Selector,
  Unavailable,
  Watcher,
} from '../core/index.js';

type ListsOf<Role> = { readonly [Hook in keyof Role]-?: readonly NonNullable<Role[Hook]>[] };

/** For each hook, the functions that implement it, in order. A request then skips the policies that lack a hook. */
export type Hooks = ListsOf<Selector & Editor & Watcher & Recovery & Learner>;

export function hooksOf({ selectors, editors, watchers, recoveries, learners }: Policies): Hooks {
  return {
    ...listsOf(selectors, 'order', 'pickKey', 'hold', 'choose'),
    ...listsOf(editors, 'edit'),
    ...listsOf(watchers, 'extendTimeout', 'hedgeTarget', 'interrupt'),
    ...listsOf(recoveries, 'plan', 'onFailure', 'atFinish', 'onNoTarget'),
    ...listsOf(learners, 'started', 'running', 'committed', 'ended'),
  };
}

function listsOf<Role, Hook extends keyof Role>(policies: readonly Role[], ...hooks: Hook[]) {
  const lists = hooks.map((hook) => [hook, policies.flatMap((policy) => policy[hook] ?? [])]);
  return Object.fromEntries(lists) as ListsOf<Pick<Role, Hook>>;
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
