import { type AnswerEvent, type AnswerPart, type ReplyReader, ThoughtSplitter } from '../../core/index.js';

/** Wraps a reader so that thoughts in tags such as `<think>`, at the start of the text, become a reasoning part. */
export function withInlineThoughts(reader: ReplyReader, tags: readonly string[]): ReplyReader {
  const splitter = new ThoughtSplitter(tags);
  let isInText = false;
  let open: AnswerPart['kind'] | undefined;

  function say(kind: 'text' | 'reasoning', text: string): AnswerEvent[] {
    if (text === '') return [];
    const opening: AnswerEvent[] =
      open === kind ? [] : [...close(), { kind: 'open', part: { kind, text: '' } }];
    open = kind;
    return [...opening, { kind: 'delta', text }];
  }

  function close(): AnswerEvent[] {
    const wasOpen = open !== undefined;
    open = undefined;
    return wasOpen ? [{ kind: 'close' }] : [];
  }

  function split(text: string, isLast: boolean): AnswerEvent[] {
    const { thoughts, content } = splitter.push(text, isLast);
    return [...say('reasoning', thoughts), ...say('text', content)];
  }

  function edit(event: AnswerEvent): AnswerEvent[] {
    if (event.kind === 'open' && event.part.kind === 'text' && !event.part.isRefusal) isInText = true;
    else if (!isInText) return [event];
    if (event.kind === 'open') return [];
    if (event.kind === 'delta') return split(event.text, false);
    if (event.kind !== 'close' && event.kind !== 'finish') return [event];
    isInText = false;
    return [...split('', true), ...close(), ...(event.kind === 'finish' ? [event] : [])];
  }

  // Once the answer's own text is open, nothing is left to edit.
  const editAll = (events: readonly AnswerEvent[]) => (splitter.isInAnswer ? events : events.flatMap(edit));

  return {
    endMarker(data) {
      const events = reader.endMarker?.(data);
      return events && editAll(events);
    },
    event: (json, text) => editAll(reader.event(json, text)),
    end: (isClean) => editAll(reader.end?.(isClean) ?? []),
    whole: (json, text) => editAll(reader.whole(json, text)),
  };
}
