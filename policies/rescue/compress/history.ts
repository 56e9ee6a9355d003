import {
  type Body,
  estimateTools,
  estimateTurns,
  headerOf,
  mapInSteps,
  type PolicyContext,
  partsOf,
  promptOf,
  type Steps,
  type Turn,
  textIn,
} from '../../../src/core/index.js';

/** Turns that stay or go together: a user's, or what the model did and its tools' results. `end` is exclusive. */
export interface Step {
  readonly start: number;
  readonly end: number;
  readonly required: boolean;
}

export interface History {
  readonly turns: readonly Turn[];
  /** Each turn's tokens. */
  readonly sizes: readonly number[];
  readonly toolTokens: number;
  readonly steps: readonly Step[];
  readonly pins: ReadonlySet<number>;
  /**
   * `asked` is the index of the user's latest turn, or -1. `question` is all that the user has said from
   * there on.
   */
  readonly asked: number;
  readonly question: string;
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function* readHistory({ call, body: legBody }: PolicyContext, body: Body): Steps<History> {
  const prompt = promptOf(call.endpoint, body);
  const { turns } = prompt;
  const callers = promptOf(call.endpoint, call.body).turns;
  // Finds the caller's own turns. A target's `system_prompt` may come before them, and turns that a rescue
  // added may come after.
  const first = Math.max(0, turns.length - promptOf(call.endpoint, legBody).turns.length);
  const own = turns.slice(0, first + callers.length);
  const named = new Set(
    headerOf(call.headers, 'x-understudy-pin')
      ?.split(',')
      .map((pin) => pin.trim()),
  );
  const pins = new Set<number>();
  if (named.size > 0)
    for (const [place, { index }] of callers.entries()) if (named.has(`${index}`)) pins.add(first + place);

  const asked = own.findLastIndex(({ role }) => role === 'user');
  // Words beside a tool's result may be a new request or a mere reminder, so they do not displace the question.
  const added = own.findLastIndex(
    ({ role, parts }, index) => index > asked && role === 'tool' && textIn(parts),
  );
  const latest = own.findLastIndex(({ role }) => role !== 'system');
  const isRequired = ({ role }: Turn, index: number) =>
    role === 'system' || pins.has(index) || index === asked || index === added || index >= latest;

  const starts = yield* startsOf(turns);
  const steps = yield* mapInSteps(starts, (start, place) => {
    const end = starts[place + 1] ?? turns.length;
    return { start, end, required: turns.slice(start, end).some((turn, at) => isRequired(turn, start + at)) };
  });
  const question = textIn(
    [asked, added].flatMap((index) => turns[index]?.parts ?? []),
    '\n',
  );
  return {
    turns,
    sizes: yield* estimateTurns(prompt),
    toolTokens: estimateTools(prompt),
    steps,
    pins,
    asked,
    question,
  };
}

/** Where each step starts. One reply may be a run of turns: its reasoning, its text and each of its calls. */
function* startsOf(turns: readonly Turn[]): Steps<number[]> {
  const starts: number[] = [];
  const calledAt = new Map<string, number>();
  yield* mapInSteps(turns, ({ role, parts }, index) => {
    const follows = role === 'tool' || (role === 'assistant' && turns[index - 1]?.role === 'assistant');
    if (index === 0 || !follows) starts.push(index);
    for (const { id } of partsOf(parts, 'tool-call')) calledAt.set(id, index);
    for (const { id } of partsOf(parts, 'tool-result')) {
      while ((starts.at(-1) as number) > (calledAt.get(id) ?? index)) starts.pop();
      calledAt.delete(id);
    }
  });
  return starts;
}

export function indexesOf(steps: readonly Step[]): number[] {
  const indexes: number[] = [];
  for (const { start, end } of steps) for (let index = start; index < end; index++) indexes.push(index);
  return indexes;
}
