import {
  type Attempt,
  type ChatCompletion,
  type ChatToolCall,
  isObject,
  REASONING_FIELDS,
  reasoningOf,
  textOf,
} from '../../core/index.js';
import type { Outlet, Sink } from '../sink.js';
import { type Draft, finishWith, type Mode, usageOfLegs } from './draft.js';
import { Seam } from './seam.js';
import { halfCharacterLength } from './unsent-text.js';

/** Puts a JSON answer together. */
export class WholeDraft implements Draft {
  readonly sentToClient = false;
  readonly toolCallsSent = false;
  text = '';
  reasoning = '';
  toolCalls: readonly ChatToolCall[] = [];
  finish: string | undefined;
  private mode: Mode = 'redo';
  /** A model may decline to go on. */
  private refusal: unknown;
  private first: ChatCompletion | undefined;
  /** The reply as it came, while it is still the whole story. */
  private untouched: Buffer | undefined;

  constructor(private readonly sink: Sink) {}

  expect(mode: Mode): void {
    this.mode = mode;
  }

  open(): Outlet {
    return this.sink;
  }

  close(_isWhole: boolean, json: Buffer | undefined): void {
    if (!json) return;
    const reply = JSON.parse(json.toString()) as ChatCompletion;
    const { message = { role: 'assistant' }, finish_reason: finish } = reply.choices[0] ?? {};
    const said = textOf(message?.content);
    const text = finish === 'length' ? said.slice(0, said.length - halfCharacterLength(said)) : said;
    const adds = this.mode === 'continue';
    this.untouched = this.first ? undefined : json;
    if (!adds) this.first = reply;
    this.text = adds ? this.text + new Seam(this.text, this.mode).push(text, true) : text;
    this.reasoning = (adds ? this.reasoning : '') + reasoningOf(message ?? {});
    this.toolCalls = Array.isArray(message?.tool_calls) ? message.tool_calls : [];
    this.refusal = message?.refusal;
    this.finish = finish ?? 'stop';
  }

  amend(text: string, toolCalls: readonly ChatToolCall[]): void {
    this.untouched = undefined;
    this.text = text;
    this.toolCalls = toolCalls;
    this.finish = finishWith(toolCalls, this.finish);
  }

  deliver(attempts: readonly Attempt[]): void {
    if (this.untouched) return this.sink.answer(this.untouched);
    const first = this.first as ChatCompletion;
    const choice = first.choices[0];
    const original = isObject(choice?.message) ? choice.message : { role: 'assistant' };
    const reasoningField = REASONING_FIELDS.find((field) => field in original) ?? 'reasoning_content';
    const hasCalls = this.toolCalls.length > 0;
    const message = {
      ...original,
      content: this.text || (hasCalls ? null : ''),
      refusal: this.refusal ?? original.refusal,
      tool_calls: hasCalls ? this.toolCalls : undefined,
      ...(this.reasoning && { [reasoningField]: this.reasoning }),
    };
    // Those of the first leg alone would pass for the whole answer's.
    const logprobs = choice?.logprobs === undefined ? undefined : null;
    const choices = [{ ...choice, message, logprobs, finish_reason: this.finish }];
    const isOneLeg = attempts.every(({ leg }) => leg === 0);
    const usage = isOneLeg ? first.usage : usageOfLegs(attempts);
    this.sink.answer(Buffer.from(JSON.stringify({ ...first, choices, usage })));
  }
}
