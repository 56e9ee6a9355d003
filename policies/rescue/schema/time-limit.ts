import { createContext, Script } from 'node:vm';

const MAX_RUN_MS = 250;
const context = createContext({ work: undefined });
const script = new Script('work()');

/**
 * The result of `work`, or undefined if it threw or ran too long. `vm` is no sandbox here: its watchdog
 * is the one thing that can stop a regular expression or a runaway recursion from outside.
 */
export function withinTimeLimit<T>(work: () => T): T | undefined {
  context.work = work;
  try {
    return script.runInContext(context, { timeout: MAX_RUN_MS });
  } catch {
    return undefined;
  } finally {
    context.work = undefined;
  }
}
