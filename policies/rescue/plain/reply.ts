// Makes the reply to a plain request one to the request that the caller wrote.
import {
  type AnswerEvent,
  eventsOf,
  type Finish,
  type Prompt,
  parseJson,
  partialTagLength,
  type ReplyEditor,
  splitThoughts,
  textPart,
} from '../../../src/core/index.js';
import { plainName } from './tools.js';

/** Several times the longest answer that a model can give. */
const MAX_JSON_CHARACTERS = 4 * 2 ** 20;
const ALIVE: AnswerEvent = { kind: 'alive' };
const CLOSE: AnswerEvent = { kind: 'close' };

const failed = (message: string): AnswerEvent => ({
  kind: 'error',
  error: { kind: 'detected', reason: 'server_error', message, isModelsOwn: true },
});

const opensCall = (event: AnswerEvent) => event.kind === 'open' && event.part.kind === 'tool-call';
const opensText = (event: AnswerEvent) =>
  event.kind === 'open' && event.part.kind === 'text' && !event.part.isRefusal;
const isOfPart = ({ kind }: AnswerEvent) => kind === 'open' || kind === 'delta' || kind === 'close';
/** Any other reason already tells the caller that the answer is not whole. */
const looksWhole = (reason: Finish) => reason === 'stop' || reason === 'tool_calls';

export const chain =
  (editors: readonly ReplyEditor[]): ReplyEditor =>
  (event) =>
    editors.reduce((events: readonly AnswerEvent[], edit) => events.flatMap(edit), [event]);

/**
 * The target was offered each tool as a plain function. A writer of the same dialect would repeat its spelling of a
 * call, and so lose the tool's kind and namespace.
 */
export function withoutNativeCalls(): ReplyEditor {
  let isInCall = false;
  return (event) => {
    if (event.kind === 'open') isInCall = opensCall(event);
    if (!isInCall) return [event];
    if (event.kind === 'open')
      return [{ ...event, part: { ...event.part, native: undefined } } as AnswerEvent];
    return [event.kind === 'close' ? { ...event, native: undefined } : event];
  };
}

export function restoreNames({ tools }: Prompt): ReplyEditor {
  const names = new Map(tools.map(({ name }) => [plainName(name), name]));
  return (event) => {
    if (event.kind !== 'open' || event.part.kind !== 'tool-call') return [event];
    return [{ ...event, part: { ...event.part, name: names.get(event.part.name) ?? event.part.name } }];
  };
}

export function keepFirstCall(): ReplyEditor {
  let calls = 0;
  let isDropped = false;
  return (event) => {
    if (event.kind === 'open') isDropped = opensCall(event) && ++calls > 1;
    return [isDropped && isOfPart(event) ? ALIVE : event];
  };
}

export function checkToolChoice({ options: { toolChoice } }: Prompt): ReplyEditor {
  let hasCall = false;
  return (event) => {
    hasCall ||= opensCall(event);
    if (toolChoice === 'none')
      return [opensCall(event) ? failed('The model called a tool, and was told not to.') : event];
    const lacksCall = event.kind === 'finish' && looksWhole(event.reason) && !hasCall;
    return [lacksCall ? failed('The model called no tool, and was told to call one.') : event];
  };
}

/** The reply is read to its end all the same, since its usage comes last. */
export function applyStop({ options: { stop } }: Prompt): ReplyEditor {
  const sequences = stop.filter(Boolean);
  let isInText = false;
  let hasStopped = false;
  let hasCall = false;
  /** The end of the text, while it could be the start of a sequence. */
  let held = '';
  const say = (text: string): AnswerEvent => (text ? { kind: 'delta', text } : ALIVE);

  function read(piece: string): AnswerEvent[] {
    const text = held + piece;
    const found = sequences.map((sequence) => text.indexOf(sequence)).filter((at) => at >= 0);
    hasStopped = found.length > 0;
    if (hasStopped)
      return [
        say(
          text.slice(
            0,
            found.reduce((a, b) => Math.min(a, b)),
          ),
        ),
        CLOSE,
      ];
    const unsure = sequences.reduce((most, sequence) => Math.max(most, partialTagLength(text, sequence)), 0);
    held = text.slice(text.length - unsure);
    return [say(text.slice(0, text.length - unsure))];
  }

  return (event) => {
    if (hasStopped) {
      if (event.kind === 'finish') return [{ kind: 'finish', reason: hasCall ? 'tool_calls' : 'stop' }];
      return [isOfPart(event) || event.kind === 'extra' ? ALIVE : event];
    }
    if (event.kind === 'open') isInText = opensText(event);
    hasCall ||= opensCall(event);
    if (isInText && event.kind === 'delta') return read(event.text);
    if (!held || (event.kind !== 'close' && event.kind !== 'finish')) return [event];
    const rest = say(held);
    held = '';
    return [rest, event];
  };
}

/** Holds the text until the model has finished, and passes on only JSON in which `flawIn` finds nothing wrong. */
export function checkJson(flawIn: (value: unknown) => string | undefined): ReplyEditor {
  let isInText = false;
  /** The model has called a tool or declined, so no JSON is due. */
  let isExcused = false;
  let held = '';
  const release = (text = held) => {
    held = '';
    return text ? eventsOf(textPart(text)) : [];
  };

  return (event) => {
    if (isExcused) return [event];
    if (event.kind === 'open') {
      isInText = opensText(event);
      isExcused = !isInText && (event.part.kind === 'tool-call' || event.part.kind === 'text');
      if (isExcused) return [...release(), event];
    }
    if (isInText && isOfPart(event)) {
      if (event.kind === 'delta') held += event.text;
      return [held.length > MAX_JSON_CHARACTERS ? failed('The answer is too long to check.') : ALIVE];
    }
    if (event.kind !== 'finish') return [event];
    isExcused = true;
    if (!looksWhole(event.reason)) return [...release(), event];
    const json = jsonIn(held);
    const flaw = json === undefined ? 'is not JSON' : flawIn(parseJson(json));
    return flaw
      ? [failed(`The model was asked for JSON in words, and its answer ${flaw}.`)]
      : [...release(json), event];
  };
}

/** A model that is only told to write JSON often puts a code fence or a remark around it. */
function jsonIn(text: string): string | undefined {
  const said = splitThoughts(text).content.trim();
  const inner = said.slice(said.search(/[{[]/), Math.max(said.lastIndexOf('}'), said.lastIndexOf(']')) + 1);
  return [said, inner].find((json) => parseJson(json) !== undefined);
}
