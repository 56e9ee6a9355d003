import {
  type Body,
  isObject,
  type JsonObject,
  type Media,
  objectOr,
  objectsIn,
  type Part,
  type Prompt,
  type Text,
  type ToolResult,
  type Turn,
  textIn,
} from '../../../../src/core/index.js';
import { packSignature } from '../../common/signatures.js';
import { type CallKind, FUNCTION, kindOfCall, resultTypeOf } from '../calls.js';
import { assistantMessage, formatOf, inputPart, reasoningItem, resultOutput } from '../content.js';
import { inputOf, nativeIn, PARAGRAPH, stringOr } from '../items.js';
import { readPrompt } from './read-prompt.js';
import { callItem, originOf, toolboxOf } from './tools.js';

export function writePrompt({ turns, options }: Prompt, base: Body): Body {
  const [first] = turns;
  const hasInstructions = first?.role === 'system' && first.index === undefined;
  const history = new HistoryWriter(base);
  for (const turn of turns.slice(hasInstructions ? 1 : 0)) history.add(turn);
  const edits: JsonObject = {
    instructions: hasInstructions ? textIn(first.parts, PARAGRAPH) : undefined,
    input: history.items,
    max_output_tokens: options.maxTokens,
  };
  if (options.format !== base.derive(readPrompt).options.format)
    edits.text = {
      ...objectOr(base.get('text')),
      format: options.format ? formatOf(options.format) : { type: 'text' },
    };
  return base.with(edits);
}

export function instruct(base: Body, instructions: string): Body {
  const own = stringOr(base.get('instructions'), '');
  return base.with({ instructions: own ? instructions + PARAGRAPH + own : instructions });
}

const isContent = (part: Part): part is Text | Media => part.kind === 'text' || part.kind === 'media';

class HistoryWriter {
  readonly items: JsonObject[] = [];
  /** A result's type follows its call's. */
  private readonly kinds = new Map<unknown, CallKind>();

  constructor(private readonly base: Body) {}

  add(turn: Turn): void {
    const given = turn.index === undefined ? undefined : this.base.derive(inputOf)[turn.index];
    const kept = nativeIn(turn);
    if (kept) return this.push(kept);
    const content: JsonObject[] = [];
    for (const part of turn.parts) {
      if (part.kind === 'tool-result') this.push(this.result(part, given));
      else if (turn.role === 'assistant') this.said(part, given);
      else if (isContent(part)) content.push(nativeIn(part) ?? inputPart(part));
      else if (part.kind === 'opaque' && nativeIn(part)) content.push(part.native.value);
    }
    const role = turn.role === 'system' ? stringOr(given?.role, 'system') : 'user';
    if (content.length > 0) this.push({ role, content });
  }

  private said(part: Part, given: JsonObject | undefined): void {
    if (part.kind === 'text') {
      if (part.text) this.push(assistantMessage(part.text, (given ?? nativeIn(part))?.phase));
    } else if (part.kind === 'reasoning') {
      this.push(reasoningItem(part.text, packSignature(part.signature, 'responses')));
    } else if (part.kind === 'tool-call') {
      this.push(callItem(part, originOf(part, toolboxOf(this.base).origins)));
    } else if (part.kind === 'opaque' && nativeIn(part)) {
      this.push(part.native.value);
    }
  }

  private result({ id, parts, isError }: ToolResult, given: JsonObject | undefined): JsonObject {
    const kind = this.kinds.get(id) ?? FUNCTION;
    const item = given ?? { type: resultTypeOf(kind), call_id: id };
    switch (item.type) {
      case 'tool_search_output':
        return { execution: 'client', tools: [], ...item };
      case 'apply_patch_call_output':
        return { status: isError ? 'failed' : 'completed', ...item, output: textIn(parts) };
      case 'shell_call_output': {
        const { outcome } = objectsIn(item.output).at(-1) ?? {};
        const ending = isObject(outcome) ? outcome : { type: 'exit', exit_code: isError ? 1 : 0 };
        return { ...item, output: [{ stdout: textIn(parts), stderr: '', outcome: ending }] };
      }
      default:
        return { ...item, output: resultOutput(parts.filter(isContent)) };
    }
  }

  private push(item: JsonObject): void {
    const kind = kindOfCall(item);
    if (kind) this.kinds.set(item.call_id, kind);
    this.items.push(item);
  }
}
