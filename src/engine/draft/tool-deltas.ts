import {
  type ChatToolCall,
  isObject,
  type JsonObject,
  type ToolCallDelta,
  textOf,
} from '../../core/index.js';

/** Assembles whole tool calls from a stream's deltas. */
export class ToolDeltas {
  readonly calls: ChatToolCall[] = [];
  size = 0;
  private readonly byIndex = new Map<unknown, ChatToolCall>();

  add(deltas: readonly ToolCallDelta[]): void {
    for (const { index, id, type, function: part, custom, ...extras } of deltas.filter(isObject)) {
      let call = this.byIndex.get(index);
      // Some servers give every call the same index, and tell them apart by id.
      if (!call || (id && call.id && id !== call.id && part?.name)) {
        call = { id: '', type: 'function', function: { name: '', arguments: '' } };
        this.byIndex.set(index, call);
        this.calls.push(call);
      }
      Object.assign(call, extras);
      call.id ||= id ?? '';
      call.type = type ?? call.type;
      if (part?.name && part.name !== call.function.name) call.function.name += part.name;
      const text = isObject(part?.arguments) ? JSON.stringify(part.arguments) : textOf(part?.arguments);
      call.function.arguments += text;
      this.size += text.length + 1;
      if (isObject(custom)) this.extendCustom(call, custom);
    }
  }

  /** A custom tool's call has free text in place of arguments. */
  private extendCustom(call: ChatToolCall, { name, input }: JsonObject): void {
    const before = isObject(call.custom) ? call.custom : {};
    call.custom = { name: before.name || name, input: textOf(before.input) + textOf(input) };
    this.size += textOf(input).length;
  }
}
