import type {
  ContentBlock,
  Message,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  StopReason,
} from '@anthropic-ai/sdk/resources/messages';
import {
  type ChatChunk,
  type ChatCompletion,
  type ChatDelta,
  type ChatToolCall,
  type ErrorReply,
  isObject,
  type SessionStore,
  type Translator,
} from '../../src/core/index.js';
import { type Finish, failed, type ReplyWriter } from '../common/reply.js';
import { itemsOf, textAt } from '../common/verbatim.js';
import type { JsonAnswer } from './json-answer.js';
import { Tally } from './tally.js';
import { MAX_NOTE_CHARACTERS, remember, type Slot } from './thoughts.js';

const FINISHES = new Map<StopReason | null | undefined, Finish>([
  ['end_turn', 'stop'],
  ['stop_sequence', 'stop'],
  ['pause_turn', 'stop'],
  ['tool_use', 'stop'],
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'content_filter'],
]);

const MAX_BLOCKS = 10_000;

interface Block {
  slot: Slot;
  /** For a tool call: its place among the calls, and its arguments in case no delta brings any. */
  call?: { index: number; unsent: string };
}

/** Reads a reply block by block. A whole one is read like a stream that gives each block at once. */
export class AnthropicReply implements Translator {
  private readonly blocks = new Map<number, Block>();
  private readonly tally = new Tally();
  private calls = 0;
  private firstCallId: string | undefined;
  private thoughtLength = 0;
  private stopReason: StopReason | null | undefined;

  constructor(
    private readonly writer: ReplyWriter,
    private readonly sessionData: SessionStore,
    private readonly jsonAnswer: JsonAnswer | undefined,
  ) {}

  /** Given the reply's `json`, arguments are passed on as Claude wrote them, big integers included. */
  whole(reply: unknown, json?: string): ChatCompletion | ErrorReply {
    if (isObject(reply) && reply.error) return { error: reply.error };
    if (!isObject(reply) || !Array.isArray(reply.content)) return failed('The reply holds no message.');
    const message = reply as unknown as Message;
    this.begin(message);
    const written = json && message.stop_reason === 'tool_use' ? itemsOf(textAt(json, 'content') ?? '') : [];
    const said = { text: '', thoughts: '', calls: [] as ChatToolCall[] };
    for (const [index, block] of message.content.entries()) {
      const { content, reasoning_content, tool_calls: [call] = [] } = this.open(index, block) ?? {};
      said.text += content ?? '';
      said.thoughts += reasoning_content ?? '';
      if (block.type !== 'tool_use') continue;
      const args = textAt(written[index], 'input') ?? JSON.stringify(block.input ?? {});
      said.calls.push({
        id: call?.id as string,
        type: 'function',
        function: { name: block.name, arguments: args },
      });
    }
    const finish = this.finish();
    if (typeof finish !== 'string') return finish;
    return this.writer.completion({ ...said, extra: this.keepThoughts() }, finish, this.tally.usage);
  }

  event(data: unknown): (ChatChunk | ErrorReply)[] {
    if (!isObject(data)) return [];
    if (data.error || data.type === 'error') return [{ error: data.error ?? data }];
    const event = data as unknown as RawMessageStreamEvent;
    switch (event.type) {
      case 'message_start':
        this.begin(event.message);
        return this.chunks({ content: '' });
      case 'content_block_start':
        return this.chunks(this.open(event.index, event.content_block));
      case 'content_block_delta':
        return this.chunks(this.extend(this.blocks.get(event.index), event.delta));
      case 'content_block_stop':
        return this.chunks(this.close(this.blocks.get(event.index)));
      case 'message_delta':
        this.stopReason = event.delta.stop_reason ?? this.stopReason;
        this.tally.add(event.usage);
        return [];
      case 'message_stop':
        return this.end();
      default:
        return [];
    }
  }

  private chunks(delta: ChatDelta | undefined): ChatChunk[] {
    return delta ? [this.writer.chunk(delta)] : [];
  }

  private begin({ id, model, usage, stop_reason }: Message): void {
    this.writer.identify(id, model);
    this.stopReason = stop_reason;
    this.tally.add(usage);
  }

  private open(index: number, block: ContentBlock): ChatDelta | undefined {
    if (this.blocks.size >= MAX_BLOCKS) throw new Error(`The reply has over ${MAX_BLOCKS} blocks.`);
    const add = (slot: Slot, call?: Block['call']) => this.blocks.set(index, { slot, call }).get(index);
    switch (block.type) {
      case 'text':
        return this.extend(add({ type: 'text', length: 0 }), { type: 'text_delta', text: block.text ?? '' });
      case 'thinking': {
        const opened = add({ type: 'thinking', thinking: '', signature: block.signature ?? '' });
        return this.extend(opened, {
          type: 'thinking_delta',
          thinking: block.thinking ?? '',
        } as RawContentBlockDelta);
      }
      case 'redacted_thinking':
        if (this.hasRoomFor(block.data)) add({ type: 'redacted_thinking', data: block.data });
        return undefined;
      case 'tool_use': {
        const call = { index: this.calls++, unsent: JSON.stringify(block.input ?? {}) };
        const id = block.id || this.writer.callId(call.index);
        this.firstCallId ??= id;
        add({ type: 'tool_use' }, call);
        return {
          tool_calls: [
            { index: call.index, id, type: 'function', function: { name: block.name, arguments: '' } },
          ],
        };
      }
      default:
        return undefined;
    }
  }

  private extend(block: Block | undefined, delta: RawContentBlockDelta): ChatDelta | undefined {
    const slot = block?.slot;
    switch (delta.type) {
      case 'text_delta': {
        const content = this.jsonAnswer?.take(delta.text) ?? delta.text;
        if (slot?.type === 'text') slot.length += content.length;
        return content ? { content } : undefined;
      }
      case 'thinking_delta':
        if (slot?.type === 'thinking' && this.hasRoomFor(delta.thinking)) slot.thinking += delta.thinking;
        return delta.thinking ? { reasoning_content: delta.thinking } : undefined;
      case 'signature_delta':
        if (slot?.type === 'thinking' && this.hasRoomFor(delta.signature)) slot.signature += delta.signature;
        return undefined;
      case 'input_json_delta':
        if (!block?.call || !delta.partial_json) return undefined;
        block.call.unsent = '';
        return { tool_calls: [{ index: block.call.index, function: { arguments: delta.partial_json } }] };
      default:
        return undefined;
    }
  }

  private close(block: Block | undefined): ChatDelta | undefined {
    return this.extend(block, { type: 'input_json_delta', partial_json: block?.call?.unsent ?? '' });
  }

  private end(): (ChatChunk | ErrorReply)[] {
    const finish = this.finish();
    if (typeof finish !== 'string') return [finish];
    const { usage } = this.tally;
    return [
      ...[...this.blocks.values()].flatMap((block) => this.chunks(this.close(block))),
      this.writer.chunk(this.keepThoughts(), finish),
      ...(usage ? [this.writer.usageChunk(usage)] : []),
    ];
  }

  private finish(): Finish | ErrorReply {
    const finish = FINISHES.get(this.stopReason);
    if (!finish)
      return failed(`The model stopped without finishing: ${this.stopReason ?? 'no reason given'}.`);
    if (finish !== 'stop') return finish;
    if (this.calls > 0) return 'tool_calls';
    if (this.stopReason === 'tool_use') return failed('The model stopped for a tool call that never came.');
    return this.jsonAnswer?.isValid === false
      ? failed('The model did not answer with a JSON object.')
      : 'stop';
  }

  private hasRoomFor(text: string): boolean {
    this.thoughtLength += text.length;
    return this.thoughtLength <= MAX_NOTE_CHARACTERS;
  }

  /** Part of a thought would be refused as altered, so it is all or none. */
  private keepThoughts(): ChatDelta {
    if (!this.hasRoomFor('')) return {};
    return remember(
      this.sessionData,
      this.firstCallId,
      [...this.blocks.values()].map(({ slot }) => slot),
    );
  }
}
