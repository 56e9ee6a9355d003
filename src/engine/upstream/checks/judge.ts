import { TOOL_CHOICE_FIELDS } from '../../../core/fields.js';
import {
  type AnswerPart,
  type Body,
  type Call,
  headAt,
  type Leak,
  LeakFinder,
  leakIn,
  OPENING_TAGS,
  type RawError,
  type Reason,
  THINK_TAG,
  ThoughtSplitter,
  type Tool,
  type Usage,
} from '../../../core/index.js';
import type { Flaw } from '../../answer/builder.js';
import { wasAskedFor } from './asked-repeats.js';
import { cutPrompt, MIN_CUT_TOKENS, tokensToRead } from './cut-prompt.js';
import { beforeLoop, type Loop, LoopFinder } from './loops.js';

/** A text that opens with a tag has shown by this length whether it is a call. */
const MAX_OPENING = 400;
const TOOL_NAME = /"name"\s*:\s*"([^"]{1,128})"/g;

export const modelsOwn = (reason: Reason, message: string): RawError => ({
  kind: 'detected',
  reason,
  message,
  isModelsOwn: true,
});

/** The names of a request's tools, a line each. One string is kept, since slices would keep all the tools' text alive. */
const toolNamesIn = (body: Body): string =>
  ['', ...Array.from(body.raw('tools')?.matchAll(TOOL_NAME) ?? [], ([, name]) => name), ''].join('\n');

const forbidsCalls = (body: Body) => TOOL_CHOICE_FIELDS.some((name) => /"none"/i.test(body.raw(name) ?? ''));

/** Undefined unless the request is for a model's turn in a conversation, on a route that checks its answers. */
export function judgeOf(call: Call, sent: Body): Judge | undefined {
  const { route, endpoint } = call;
  return route.checkAnswers && endpoint.kind === 'conversation' && !endpoint.operation
    ? new Judge(call, sent)
    : undefined;
}

/** Reads what a model says, for the faults that `check_answers` is about. It keeps no more than a window of the text. */
export class Judge {
  /** There is text beside any thoughts in `<think>` tags. */
  hasText = false;
  private readonly inline = new ThoughtSplitter();
  private readonly textLoops = new LoopFinder('answer');
  private thoughtLoops: LoopFinder | undefined;
  private argumentLoops: LoopFinder | undefined;
  /** The finder that was given the last delta. */
  private latest: LoopFinder | undefined;
  /** These are set only if the model may call a tool. */
  private readonly textLeaks: LeakFinder | undefined;
  private readonly thoughtLeaks: LeakFinder | undefined;
  /** The start of the text, while it may be the start of a leaked call. */
  private opening: string | undefined;
  private toolNames: string | undefined;
  private sentNames: ReadonlySet<string> | undefined;
  private promptTokens: number | undefined;

  constructor(
    private readonly call: Call,
    private readonly sent: Body,
  ) {
    if (!sent.hasItems('tools') || forbidsCalls(sent)) return;
    this.textLeaks = new LeakFinder(this.isTool);
    this.thoughtLeaks = new LeakFinder(this.isTool);
    this.opening = '';
  }

  /** Notes what it may need of the request, whose body is about to be released. */
  noteRequest(): void {
    if (this.textLeaks) this.toolNames ??= toolNamesIn(this.sent);
    this.tokensToRead();
  }

  /** The plain form may have renamed the tools, and a model that writes a call as text uses the names that it got. */
  noteSentTools(tools: readonly Tool[]): void {
    this.sentNames = new Set(tools.map(({ name }) => name));
  }

  /** Takes a delta of this kind of part. Returns the failure, if the model has fallen into a loop. */
  read(kind: AnswerPart['kind'] | undefined, text: string): RawError | undefined {
    if (kind === 'text') return this.hasText ? this.readText(text) : this.readFirstText(text, false);
    if (kind === 'reasoning') return this.readThoughts(text);
    this.argumentLoops ??= new LoopFinder('answer');
    return this.follow(this.argumentLoops, text);
  }

  /** The text has ended, so a `<` at its start was no tag after all. */
  endText(): void {
    if (!this.hasText) this.readFirstText('', true);
  }

  /** The loop that the model was in when its token limit stopped it. */
  loopAtLimit(): RawError | undefined {
    return this.failureOf(this.latest?.cut());
  }

  /** The text opens with a call's markup, so the reply is better not committed yet. */
  get opensWithCall(): boolean {
    const text = this.opening?.trimStart();
    if (!text || !OPENING_TAGS.some((tag) => text.startsWith(tag))) return false;
    return text.length < MAX_OPENING || headAt(text, 0) !== undefined;
  }

  leak(): Leak | undefined {
    const { textLeaks, thoughtLeaks, hasText } = this;
    return textLeaks?.end() ?? (hasText ? thoughtLeaks?.endBeforeAnswer() : thoughtLeaks?.end());
  }

  /** The prompt is long enough for a usage to show that it was cut. */
  get mayFindCut(): boolean {
    return this.tokensToRead() >= MIN_CUT_TOKENS;
  }

  cutPrompt(usage: Usage): RawError | undefined {
    return cutPrompt(usage, () => this.tokensToRead());
  }

  /** What a failure for this reason leaves to a model that carries on. */
  flawFor(reason: Reason): Flaw {
    if (reason === 'repetition' && this.latest !== this.argumentLoops) return { soundPart: beforeLoop };
    if (reason !== 'leaked_tool_call') return { soundPart: (text) => text };
    const name = this.leak()?.name;
    return {
      soundPart: (text) => text.slice(0, leakIn(text, this.isTool)?.at),
      begunCall: name !== undefined && this.isTool(name) ? name : undefined,
    };
  }

  /** A tool in a namespace is offered to the model with a prefix. */
  isOffered(name: string): boolean {
    this.toolNames ??= toolNamesIn(this.sent);
    const names = this.toolNames;
    return [name, name.split(/__|\./).at(-1)].some((one) => names.includes(`\n${one}\n`));
  }

  private readonly isTool = (name: string): boolean => this.sentNames?.has(name) || this.isOffered(name);

  private tokensToRead(): number {
    this.promptTokens ??= tokensToRead(this.call.body, this.sent);
    return this.promptTokens;
  }

  /** A relayed text may open with thoughts in tags. */
  private readFirstText(text: string, isLast: boolean): RawError | undefined {
    const { inline } = this;
    const { thoughts, content } = inline.push(text, isLast);
    const isThinkTag = inline.closingTag === `</${THINK_TAG.slice(1)}`;
    // The other tags may be what the caller asked for, so what is in them counts as an answer.
    this.hasText = content.trim() !== '' || (isLast && inline.closingTag !== '' && !isThinkTag);
    if (thoughts !== '' && content === '') return this.readThoughts(thoughts);
    // The splitter drops the white space that follows thoughts, and a flood of that is a loop too.
    const said = content === '' && inline.closingTag !== '' && text.trim() === '' ? text : content;
    return (thoughts ? this.readThoughts(thoughts) : undefined) ?? (said ? this.readText(said) : undefined);
  }

  private readText(text: string): RawError | undefined {
    this.textLeaks?.read(text);
    if (this.opening !== undefined && this.opening.length < MAX_OPENING)
      this.opening += text.slice(0, MAX_OPENING);
    return this.follow(this.textLoops, text);
  }

  private readThoughts(text: string): RawError | undefined {
    this.thoughtLeaks?.read(text);
    this.thoughtLoops ??= new LoopFinder('reasoning');
    return this.follow(this.thoughtLoops, text);
  }

  private follow(finder: LoopFinder, text: string): RawError | undefined {
    this.latest = finder;
    return this.failureOf(finder.read(text));
  }

  /** The message has none of the model's words, since it reaches the log. */
  private failureOf(loop: Loop | undefined): RawError | undefined {
    if (!loop || wasAskedFor(loop, this.call.body.excerpt)) return undefined;
    const { unit, length } = loop;
    const where =
      this.latest === this.textLoops ? 'text' : this.latest === this.thoughtLoops ? 'reasoning' : 'tool call';
    const what =
      unit.trim() === ''
        ? `ran to ${length} characters of white space`
        : `said the same thing ${Math.floor(length / unit.length)} times in a row`;
    return modelsOwn('repetition', `The model's ${where} ${what}.`);
  }
}
