// The parts of a caller's history.
import {
  type JsonObject,
  type Media,
  type Opaque,
  type Part,
  type Text,
  type ToolCall,
  type ToolResult,
  textPart,
} from '../../../../src/core/index.js';
import { asObject, asString, optional } from '../../common/checks.js';
import { inlineMedia, mediaAt } from '../../common/media.js';
import { OpenCalls } from '../../common/open-calls.js';
import type { Losses } from '../../common/vocabulary.js';
import { inCamelCase, listOf, native } from '../fields.js';
import { reasoningIn } from '../thoughts.js';
import { PARTS } from './vocabulary.js';

const UPLOADED = /^https:\/\/generativelanguage\.googleapis\.com\//i;
const UNKNOWN_TYPE = 'application/octet-stream';

export class PartReader {
  private calls = 0;
  /** Each call that awaits its result is in both lists, and is in `answered` once either has given it out. */
  private readonly byId = new OpenCalls<ToolCall>();
  private readonly byName = new OpenCalls<ToolCall>();
  private readonly answered = new Set<ToolCall>();

  constructor(readonly losses: Losses) {}

  /** The model's next turn begins, so the calls of its last can no longer be answered. */
  closeCalls(): void {
    this.byId.close();
    this.byName.close();
    this.answered.clear();
  }

  read(parts: unknown, where: string): Part[] {
    return listOf(parts).flatMap<Part>((given, index) => {
      const place = `${where}[${index}]`;
      const part = this.membersOf(given, place);
      if (part.functionCall)
        return [...reasoningIn(part.thoughtSignature), this.callOf(part, `${place}.functionCall`)];
      if (part.functionResponse) return this.resultOf(part, `${place}.functionResponse`);
      if (part.thought && typeof part.text === 'string')
        return { kind: 'reasoning', text: part.text, native: native(part) };
      return this.contentOf(part, place);
    });
  }

  private membersOf(given: unknown, where: string): JsonObject {
    const part = inCamelCase(asObject(given, where));
    for (const name in part) if (part[name] != null) this.losses.carries(PARTS, name, 'a part with');
    return part;
  }

  private contentOf(part: JsonObject, where: string): Text | Media | Opaque {
    const text = optional(asString, part.text, `${where}.text`);
    const content = this.mediaOf(part, where) ?? (text === undefined ? undefined : textPart(text));
    return Object.assign(content ?? ({ kind: 'opaque' } as const), { native: native(part) });
  }

  private mediaOf({ inlineData, fileData }: JsonObject, place: string): Media | undefined {
    if (!inlineData && !fileData) return undefined;
    const where = `${place}.${inlineData ? 'inlineData' : 'fileData'}`;
    const { mimeType, data, fileUri, displayName } = inCamelCase(asObject(inlineData || fileData, where));
    const type = optional(asString, mimeType, `${where}.mimeType`);
    const name = optional(asString, displayName, `${where}.displayName`);
    if (inlineData)
      return { ...inlineMedia(standardBase64(asString(data, `${where}.data`)), type ?? UNKNOWN_TYPE), name };
    const url = asString(fileUri, `${where}.fileUri`);
    if (!/^https?:/i.test(url) || UPLOADED.test(url)) return this.losses.need('a file that Google holds');
    const media = mediaAt(url, UNKNOWN_TYPE, `${where}.fileUri`) as Media;
    return { ...media, type: type ?? media.type, name };
  }

  /** A call with no id is named by its place in the history, which is the same in every turn. */
  private callOf(part: JsonObject, where: string): ToolCall {
    const { id, name, args } = asObject(part.functionCall, where);
    this.calls++;
    const call: ToolCall = {
      kind: 'tool-call',
      id: optional(asString, id, `${where}.id`) || `call_number_${this.calls}`,
      name: asString(name, `${where}.name`),
      text: JSON.stringify(optional(asObject, args, `${where}.args`) ?? {}),
      native: native(part),
    };
    this.byId.add(call.id, call);
    this.byName.add(call.name, call);
    return call;
  }

  private resultOf(part: JsonObject, where: string): ToolResult {
    const { id, name, response, parts } = asObject(part.functionResponse, where);
    const tool = asString(name, `${where}.name`);
    const call = this.answer(this.byId, id) ?? this.answer(this.byName, tool);
    const { text, isError } = outputOf(optional(asObject, response, `${where}.response`) ?? {});
    const media = listOf(parts).map((given, index) => {
      const place = `${where}.parts[${index}]`;
      return this.contentOf(this.membersOf(given, place), place);
    });
    return {
      kind: 'tool-result',
      id: call?.id ?? tool,
      parts: [textPart(text), ...media],
      isError,
      native: native(part),
    };
  }

  private answer(calls: OpenCalls<ToolCall>, key: unknown): ToolCall | undefined {
    let call = calls.answer(key);
    while (call && this.answered.has(call)) call = calls.answer(key);
    if (call) this.answered.add(call);
    return call;
  }
}

/** Google's Python SDK writes the URL-safe alphabet, which other vendors refuse. */
const standardBase64 = (data: string) =>
  /[-_]/.test(data) ? Buffer.from(data, 'base64').toString('base64') : data;

/** By Google's convention, a response holds the tool's `output` or its `error`. Any other is the output itself. */
function outputOf(response: JsonObject): { text: string; isError: boolean } {
  const [name = '', ...others] = Object.keys(response);
  const isWrapped = others.length === 0 && (name === 'output' || name === 'error');
  const value = isWrapped ? response[name] : response;
  return {
    text: typeof value === 'string' ? value : JSON.stringify(value),
    isError: isWrapped && name === 'error' && Boolean(value),
  };
}
