// The demo's callers, one for each dialect. They share no parsing code with the proxy, so that they check
// its answers independently.
import { dataOf, parseJson } from '../../core/index.js';

export interface Heard {
  readonly text: string;
  /** The reply ended as a finished answer does in its dialect. */
  readonly isWhole: boolean;
}

export interface Caller {
  readonly path: string;
  readonly request: object;
  /** Its path asks for a stream, and its request has no field for that. */
  readonly streamsByPath?: boolean;
  read(body: string, stream: boolean): Heard;
}

const messages = [{ role: 'user', content: 'Hello' }];

/** `textIn` and `finishes` are asked about a JSON reply, or about each event of a stream. */
function reader<Reply>(textIn: (reply: Reply) => string | undefined, finishes: (reply: Reply) => boolean) {
  return (body: string, stream: boolean): Heard => {
    const texts = stream ? body.split('\n\n').map((event) => dataOf(event) ?? '') : [body];
    const replies = texts.flatMap((text) => parseJson(text) ?? []) as Reply[];
    return { text: replies.map(textIn).join(''), isWhole: replies.some(finishes) };
  };
}

type Choice = Partial<Record<'message' | 'delta', { content?: string }>> & { finish_reason?: string };

export const CHAT: Caller = {
  path: '/v1/chat/completions',
  request: { model: 'chat', messages },
  read: reader<{ choices?: Choice[] }>(
    ({ choices }) => (choices?.[0]?.message ?? choices?.[0]?.delta)?.content,
    ({ choices }) => choices?.[0]?.finish_reason === 'stop',
  ),
};

/** Reads streams only. */
export const RESPONSES: Caller = {
  path: '/v1/responses',
  request: { model: 'chat', input: messages },
  read: reader<{ type: string; delta?: string }>(
    ({ delta }) => delta,
    ({ type }) => type === 'response.completed',
  ),
};

/** Reads streams only. */
export const MESSAGES: Caller = {
  path: '/v1/messages',
  request: { model: 'chat', max_tokens: 100, messages },
  read: reader<{ delta?: { text?: string; stop_reason?: string } }>(
    ({ delta }) => delta?.text,
    ({ delta }) => delta?.stop_reason === 'end_turn',
  ),
};

/** Reads streams only. */
export const GEMINI: Caller = {
  path: '/v1beta/models/chat:streamGenerateContent?alt=sse',
  request: { contents: [{ role: 'user', parts: [{ text: 'Hello' }] }] },
  streamsByPath: true,
  read: reader<{ candidates?: { content: { parts: { text?: string }[] }; finishReason?: string }[] }>(
    ({ candidates }) => candidates?.[0]?.content.parts[0]?.text,
    ({ candidates }) => candidates?.[0]?.finishReason === 'STOP',
  ),
};
