import {
  Answer,
  type AnswerEvent,
  Body,
  dataOf,
  EventSplitter,
  keyOf,
  parseJson,
  type Target,
  type TargetDialect,
  type UpstreamRequest,
} from '../../core/index.js';

/** `replay` reads a reply as any caller would, with no attempt behind it, so its reader is told of a plain one. */
const NO_ATTEMPT: Omit<UpstreamRequest, 'stream'> = {
  id: '',
  body: Body.of({}),
  headers: {},
  target: { model: '', provider: { quirks: {} } } as Target,
  key: keyOf(''),
  sessionData: { get: () => undefined },
  learned: undefined,
};

/** What a finished reply says, be it JSON or a stream, and the JSON of its first error. */
export function readReply(
  dialect: TargetDialect,
  reply: string,
  stream = false,
): { answer: Answer; error?: unknown } {
  const reader = dialect.reader({ ...NO_ATTEMPT, stream });
  const answer = new Answer();
  for (const text of stream ? new EventSplitter().push(reply).map(dataOf) : [reply]) {
    const json = parseJson(text ?? '');
    if (text === undefined || json === undefined) continue;
    const events: readonly AnswerEvent[] = stream ? reader.event(json, text) : reader.whole(json, text);
    for (const event of events) answer.add(event);
    if (events.some(({ kind }) => kind === 'error')) return { answer, error: json };
  }
  return { answer };
}
