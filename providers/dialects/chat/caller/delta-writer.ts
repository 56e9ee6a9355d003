import type {
  AnswerEvent,
  AnswerPart,
  Call,
  EventOf,
  JsonObject,
  Reasoning,
} from '../../../../src/core/index.js';
import { digest } from '../../../../src/core/index.js';
import { unwrapInput } from '../../common/free-text.js';
import { ownOf, stringOr } from '../fields.js';
import { signedCallFields, signedFields } from '../signatures.js';
import { customToolsOf } from './read-tools.js';

/** Writes an answer's parts as the deltas of its first choice. */
export class DeltaWriter {
  /** The index of the last tool call. */
  private index = -1;
  private part: AnswerPart | undefined;
  /** The open part's text, kept only where it is needed to close the part. */
  private text = '';
  private hasArguments = false;
  private thoughtField = 'reasoning_content';
  private readonly signed: Reasoning[] = [];
  /** Gemini's signature for the call that comes next. */
  private callSignature: string | undefined;
  private readonly id: string;
  private readonly keepsThoughtField: boolean;
  private readonly customTools: ReadonlySet<unknown> | undefined;

  constructor({ id, route, body }: Call) {
    this.id = id;
    this.keepsThoughtField = route.reasoning !== 'field';
    this.customTools = customToolsOf(body);
  }

  get hasCalls(): boolean {
    return this.index >= 0;
  }

  /**
   * The signatures, for a turn with tool calls. They go in the last delta, since SDKs keep only a field's last
   * value.
   */
  get signatures(): JsonObject {
    return this.hasCalls ? signedFields(this.signed) : {};
  }

  /** Follows an event that the caller gets in the provider's own bytes. */
  saw(event: AnswerEvent): void {
    if (event.kind === 'delta') {
      this.hasArguments = true;
    } else if (event.kind === 'close') {
      this.part = undefined;
    } else if (event.kind === 'open') {
      this.open(event.part);
      const index = ownOf(event.part)?.index;
      if (typeof index === 'number') this.index = index;
    }
  }

  write(event: AnswerEvent): JsonObject | undefined {
    if (event.kind === 'open') return this.open(event.part);
    if (event.kind === 'delta') return this.extend(event.text);
    return event.kind === 'close' ? this.close(event) : undefined;
  }

  private open(part: AnswerPart): JsonObject | undefined {
    const signature = this.callSignature;
    [this.part, this.text, this.hasArguments, this.callSignature] = [part, '', false, undefined];
    if (part.kind === 'reasoning' && this.keepsThoughtField)
      this.thoughtField = stringOr(ownOf(part)?.field) || this.thoughtField;
    if (part.kind !== 'tool-call') return undefined;
    const { name } = part;
    const index = ++this.index;
    const id = part.id || `call_${digest(this.id, String(index)).slice(0, 24)}`;
    const call =
      part.isFreeform || this.isWrapped
        ? { type: 'custom', custom: { name, input: '' } }
        : { type: 'function', function: { name, arguments: '' } };
    return {
      tool_calls: [{ ...ownOf(part), index, id, ...call, ...(signature && signedCallFields(signature)) }],
    };
  }

  private extend(text: string): JsonObject | undefined {
    const { part } = this;
    if (part?.kind === 'text') return part.isRefusal ? { refusal: text } : { content: text };
    if (part?.kind === 'reasoning' || this.isWrapped) this.text += text;
    if (part?.kind === 'reasoning') return { [this.thoughtField]: text };
    if (part?.kind !== 'tool-call' || this.isWrapped) return undefined;
    this.hasArguments ||= text.trim() !== '';
    return this.toCall(part.isFreeform ? { custom: { input: text } } : { function: { arguments: text } });
  }

  private close(event: EventOf<'close'>): JsonObject | undefined {
    const { part, text, isWrapped } = this;
    this.part = undefined;
    if (part?.kind === 'reasoning') {
      const signature = event.signature ?? part.signature;
      if (signature?.dialect === 'gemini') this.callSignature = signature.value;
      else if (signature) this.signed.push({ kind: 'reasoning', text, signature });
    }
    if (part?.kind !== 'tool-call' || part.isFreeform) return undefined;
    if (isWrapped) return this.toCall({ custom: { input: unwrapInput(text) } });
    return this.hasArguments ? undefined : this.toCall({ function: { arguments: '{}' } });
  }

  /** The open part calls a custom tool that was offered as a function. */
  private get isWrapped(): boolean {
    const { part } = this;
    return part?.kind === 'tool-call' && !part.isFreeform && this.customTools?.has(part.name) === true;
  }

  private toCall(fields: JsonObject): JsonObject {
    return { tool_calls: [{ index: this.index, ...fields }] };
  }
}
