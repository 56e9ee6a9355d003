// What a caller is told when a limit or a budget stops its request.
import { type Call, type EndedRequest, type ErrorResponse, reportOf } from '../../core/index.js';
import type { Sink } from '../../engine/sink.js';

/** Names the client, or its end user, that a refusal is about. `param` tells a program which of the two it is. */
export function partyOf(client: string, user?: string): { who: string; param: string | undefined } {
  return user === undefined
    ? { who: `The client "${client}"`, param: undefined }
    : { who: `The end user "${user}"`, param: 'user' };
}

export async function refuse(call: Call, sink: Sink, error: ErrorResponse): Promise<EndedRequest> {
  sink.refuse(error);
  return reportOf(call, call.startedAt, error.status >= 500 ? 'failed' : 'client_error', error);
}
