// The content blocks of one reply, as parts.
import {
  type AnswerPart,
  isObject,
  type JsonObject,
  parseJson,
  textPart,
} from '../../../../src/core/index.js';
import { portableId } from '../../common/names.js';
import { ALIVE, PartEvents } from '../../common/part-events.js';
import { type Block, inputOf, isThought, native } from '../fields.js';
import type { JsonAnswer } from './json-answer.js';

const MAX_KEPT_CHARACTERS = 32 * 2 ** 20;

const stringOf = (value: unknown) => (typeof value === 'string' ? value : '');

interface OpenBlock {
  readonly block: Block;
  readonly kind: AnswerPart['kind'];
  hasDeltas: boolean;
  /** The text that is passed on only when the block closes: a signature, or a server tool's input. */
  kept: string;
  citations?: unknown[];
}

export class ReplyBlocks {
  readonly events = new PartEvents();
  calls = 0;
  private readonly blocks = new Map<unknown, OpenBlock>();
  private keptCharacters = 0;

  constructor(
    private readonly attemptId: string,
    private readonly jsonAnswer: JsonAnswer | undefined,
  ) {}

  get hasOpenBlock(): boolean {
    return this.blocks.size > 0;
  }

  /** Whether the model is thinking or writing a tool call, during which it may send only pings for a long time. */
  get isAtWork(): boolean {
    return [...this.blocks.values()].some(({ kind }) => kind !== 'text');
  }

  open(index: unknown, block: Block): void {
    this.close(index);
    const part = this.partOf(block);
    const kept = part.kind === 'reasoning' ? stringOf(block.signature ?? block.data) : '';
    this.blocks.set(index, { block, kind: part.kind, hasDeltas: false, kept });
    this.events.open(index, part);
    if (part.kind === 'opaque') return;
    if (Array.isArray(block.citations)) for (const citation of block.citations) this.cite(index, citation);
    const text = stringOf(block.text ?? block.thinking);
    if (text) this.say(index, text);
  }

  extend(index: unknown, { type, ...delta }: JsonObject): void {
    const open = this.blocks.get(index);
    if (!open) return;
    if (type === 'citations_delta') return this.cite(index, delta.citation);
    if (type === 'signature_delta') return this.keep(open, stringOf(delta.signature));
    const text = delta.text ?? delta.thinking ?? delta.partial_json;
    // An opaque block, such as a compaction, gets its fields in a delta.
    if (open.kind === 'opaque' && text === undefined)
      this.blocks.set(index, { ...open, block: { ...open.block, ...delta } });
    this.say(index, stringOf(text));
  }

  private say(index: unknown, given: string): void {
    const open = this.blocks.get(index);
    if (!open) return;
    if (open.kind === 'text') return this.events.delta(index, this.jsonAnswer?.take(given) ?? given);
    if (open.kind === 'opaque' || given === '') return this.keep(open, given);
    open.hasDeltas = true;
    this.events.delta(index, given);
  }

  close(index: unknown): void {
    const open = this.blocks.get(index);
    if (!open) return;
    this.blocks.delete(index);
    const { block, kind, kept, citations } = open;
    if (kind === 'tool-call' && !open.hasDeltas) this.events.delta(index, inputOf(block));
    if (kind === 'opaque')
      return this.events.close(index, {
        native: native(kept ? { ...block, input: parseJson(kept) ?? {} } : block),
      });
    const redacted = block.type === 'redacted_thinking' && { isRedacted: true };
    this.events.close(index, {
      ...(kind === 'reasoning' && kept && { signature: { dialect: 'messages', value: kept, ...redacted } }),
      ...(citations && { native: native({ type: 'text', citations }) }),
    });
  }

  closeAll(): void {
    for (const index of this.blocks.keys()) this.close(index);
  }

  private partOf(block: Block): AnswerPart {
    if (block.type === 'text') return textPart('');
    if (isThought(block)) return { kind: 'reasoning', text: '' };
    if (block.type !== 'tool_use') return { kind: 'opaque', native: native(block) };
    this.calls++;
    const id = stringOf(block.id) || `toolu_${portableId(this.attemptId, String(this.calls))}`;
    const { input, ...rest } = block;
    return { kind: 'tool-call', id, name: stringOf(block.name), text: '', native: native(rest) };
  }

  private cite(index: unknown, citation: unknown): void {
    const open = this.blocks.get(index);
    if (!open || !isObject(citation)) return;
    this.makeRoom(JSON.stringify(citation));
    open.citations ??= [];
    open.citations.push(citation);
    this.events.push({ kind: 'extra', native: native({ type: 'citations_delta', citation }) });
  }

  private keep(open: OpenBlock, text: string): void {
    this.makeRoom(text);
    open.kept += text;
    this.events.push(ALIVE);
  }

  private makeRoom(text: string): void {
    this.keptCharacters += text.length;
    if (this.keptCharacters > MAX_KEPT_CHARACTERS)
      throw new Error('Its signatures and citations are too large.');
  }
}
