import type { EventOf, Finish, JsonObject } from '../../../src/core/index.js';
import { ownValue } from './fields.js';

const STOP_REASONS: Record<Finish, string> = {
  stop: 'end_turn',
  tool_calls: 'tool_use',
  length: 'max_tokens',
  overflow: 'model_context_window_exceeded',
  paused: 'pause_turn',
  content_filter: 'refusal',
};

export const FINISHES = new Map<unknown, Finish>([
  ...Object.entries(STOP_REASONS).map(([finish, reason]) => [reason, finish as Finish] as const),
  ['stop_sequence', 'stop'],
  ['compaction', 'paused'],
  ['server_timeout', 'paused'],
]);

/** The fields that tell why a message ended. The provider's own stand, unless a rescue has changed the reason. */
export function stopOf({ reason, native, explanation }: EventOf<'finish'>): JsonObject {
  const own = ownValue(native);
  if (own && FINISHES.get(own.stop_reason) === reason) return own;
  const details =
    reason === 'content_filter'
      ? { type: 'refusal', category: null, explanation: explanation ?? null }
      : null;
  return { ...own, stop_reason: STOP_REASONS[reason], stop_sequence: null, stop_details: details };
}
