import { type Call, type EndedRequest, headerOf } from '../../core/index.js';

/** `refresh` asks the provider whatever is stored, and stores what it says. */
export type Mode = 'use' | 'refresh' | 'bypass';

const OUR_OWN_FAULTS = new Set(['proxy_error', 'proxy_overloaded']);

export function modeOf(call: Call): Mode {
  const header = headerOf(call.headers, 'cache-control')?.toLowerCase();
  const directives = header?.split(',').map((directive) => directive.trim()) ?? [];
  if (directives.includes('no-store') || call.endpoint.hasEffects(call.body)) return 'bypass';
  return directives.includes('no-cache') || directives.includes('max-age=0') ? 'refresh' : 'use';
}

/** The model said something, and all it had to say: neither a limit nor a filter cut it short. */
export const ranItsCourse = ({ finish }: EndedRequest): boolean =>
  finish === 'stop' || finish === 'tool_calls';

export function everyTargetFailed({ outcome, refusal }: EndedRequest): boolean {
  // A request that has been answered before is too long only because the target that answered it is down.
  if (refusal?.overflow) return true;
  return outcome === 'failed' && !OUR_OWN_FAULTS.has(refusal?.code ?? '');
}
