import type { Call } from '../../core/index.js';
import type { Sink } from '../sink.js';
import type { Draft } from './draft.js';
import { StreamDraft } from './stream-draft.js';
import { WholeDraft } from './whole-draft.js';

export type { Draft };

/** Only a call that a rescue may edit has a draft. The others' bytes go straight to the sink. */
export function draftFor({ route, endpoint, stream, body }: Call, sink: Sink): Draft | undefined {
  const mendsTools = route.repairToolCalls && body.hasItems('tools');
  const mayEdit = mendsTools || route.continuation > 0 || (stream && route.resume);
  if (!mayEdit || endpoint.name !== 'chat' || body.choices > 1 || body.get('audio')) return undefined;
  return stream ? new StreamDraft(sink, mendsTools) : new WholeDraft(sink);
}
