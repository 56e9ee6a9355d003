// The content blocks of a stream on its way to the caller.
import { type AnswerPart, type EventOf, type JsonObject, namedEventOf } from '../../../../src/core/index.js';
import { packSignature } from '../../common/signatures.js';
import { type Block, inputOf, ownValue } from '../fields.js';
import { blockOf } from './write-prompt.js';

const DELTAS = new Map<unknown, (text: string) => JsonObject>([
  ['text', (text) => ({ type: 'text_delta', text })],
  ['thinking', (thinking) => ({ type: 'thinking_delta', thinking })],
  ['tool_use', (partial_json) => ({ type: 'input_json_delta', partial_json })],
]);

export class StreamBlocks {
  private index = -1;
  /** The type of each block that the caller has open. Some servers stop theirs only at the end. */
  private readonly open = new Map<number, unknown>();
  private isSigned = false;
  /** A part whose block starts once it has content, since Anthropic refuses an empty one in a history. */
  private waiting: AnswerPart | undefined;
  /** A signature with no text waits for the next block, since clients take a message's last block for its answer. */
  private signatures: Block[] = [];

  /** Keeps track of an event that was relayed unchanged. */
  saw({ type, index, content_block: block, delta, message }: JsonObject): void {
    if (type === 'message_start')
      this.index = ((message as { content?: unknown[] })?.content?.length ?? 0) - 1;
    if (typeof index !== 'number') return;
    if (type === 'content_block_stop') this.open.delete(index);
    if (type === 'content_block_start') this.opened(index, (block as Block | undefined)?.type);
    if ((delta as JsonObject | undefined)?.signature) this.isSigned = true;
  }

  get isInText(): boolean {
    return this.open.get(this.index) === 'text';
  }

  /** Ends the message with a paragraph of ours. It joins an open text, since clients take the last block for the answer. */
  endWith(paragraph: string): string {
    const said = this.isInText
      ? this.extend(`\n\n${paragraph}`)
      : this.start({ kind: 'text', text: '' }) + this.extend(paragraph);
    return said + this.stopAll();
  }

  start(part: AnswerPart): string {
    const stopped = this.stopAll();
    if (part.kind === 'tool-call') return stopped + this.begin({ ...blockOf(part), input: {} });
    this.waiting = part;
    return stopped;
  }

  extend(text: string): string {
    if (text === '') return '';
    const begun = this.beginWaiting();
    const delta = DELTAS.get(this.open.get(this.index));
    return delta ? begun + this.delta(delta(text)) : begun;
  }

  cite(delta: JsonObject): string {
    const begun = this.waiting?.kind === 'text' ? this.beginWaiting() : '';
    return this.isInText ? begun + this.delta(delta) : '';
  }

  stop({ signature, native }: EventOf<'close'>): string {
    const { waiting } = this;
    this.waiting = undefined;
    if (waiting?.kind === 'reasoning' && signature)
      this.signatures.push(blockOf({ ...waiting, signature }) as Block);
    const block = waiting?.kind === 'opaque' && ownValue(native ?? waiting.native);
    if (block) return this.flush() + this.whole(block);
    if (this.open.get(this.index) !== 'thinking' || this.isSigned) return this.stopAll();
    return this.sign(packSignature(signature, 'messages')) + this.stopAll();
  }

  stopAll(): string {
    const stops = [...this.open.keys()].map((index) => namedEventOf({ type: 'content_block_stop', index }));
    this.open.clear();
    return stops.join('');
  }

  private beginWaiting(): string {
    const kind = this.waiting?.kind;
    if (kind !== 'text' && kind !== 'reasoning') return '';
    this.waiting = undefined;
    return this.begin(
      kind === 'text' ? { type: 'text', text: '' } : { type: 'thinking', thinking: '', signature: '' },
    );
  }

  private begin(block: Block): string {
    return this.flush() + this.announce(block);
  }

  private flush(): string {
    return this.signatures
      .splice(0)
      .map((block) => this.whole(block))
      .join('');
  }

  /** Writes a whole block. Clients read a signature or a tool's input only from deltas, so those are sent as deltas. */
  private whole(block: Block): string {
    if (block.type === 'thinking')
      return this.announce({ ...block, signature: '' }) + this.sign(block.signature) + this.stopAll();
    if (!block.input) return this.announce(block) + this.stopAll();
    const input = { type: 'input_json_delta', partial_json: inputOf(block) };
    return this.announce({ ...block, input: {} }) + this.delta(input) + this.stopAll();
  }

  private announce(block: Block): string {
    this.opened(this.index + 1, block.type);
    return namedEventOf({ type: 'content_block_start', index: this.index, content_block: block });
  }

  private opened(index: number, type: unknown): void {
    this.index = index;
    this.open.set(index, type);
    this.isSigned = false;
  }

  private sign(signature: unknown): string {
    return this.delta({ type: 'signature_delta', signature });
  }

  private delta(delta: JsonObject): string {
    return namedEventOf({ type: 'content_block_delta', index: this.index, delta });
  }
}
