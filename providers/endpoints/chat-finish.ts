import { detected, type RawError } from '../../src/core/index.js';

const FAILING = /error|abort|cancel|timeout|malformed|insufficient_system_resource/i;

/** Some finish reasons say that generation failed, under a status that says all is well. */
export function failingFinish(reason: unknown): RawError | undefined {
  if (typeof reason !== 'string' || reason === 'stop' || !FAILING.test(reason)) return undefined;
  const message = `The answer ended with finish_reason "${reason.slice(0, 80)}".`;
  return detected(reason === 'insufficient_system_resource' ? 'overloaded' : 'server_error', message);
}
