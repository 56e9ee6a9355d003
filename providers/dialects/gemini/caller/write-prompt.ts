// Writes a prompt that a rescue has edited back into the caller's request.
import {
  type Body,
  type Format,
  type JsonObject,
  objectOr,
  type Part,
  type Prompt,
  partsOf,
  type Reasoning,
  standsBeside,
  type ToolCall,
  type ToolResult,
  type Turn,
  textIn,
} from '../../../../src/core/index.js';
import { argumentsOf, isBlank } from '../../common/conversation.js';
import { configIn, listOf, normalised, ownValue, withConfig } from '../fields.js';
import { partOf } from '../target/contents.js';
import { signatureFor } from '../thoughts.js';
import { readFormat } from './read-options.js';

export function writePrompt({ turns, options: { maxTokens, format } }: Prompt, base: Body): Body {
  const writer = new PartWriter();
  // Gemini has no system role, so our own instructions join `systemInstruction`.
  const contents = turns.filter((turn) => !standsBeside(turn)).flatMap((turn) => writer.contentsOf(turn));
  const instructions = turns.filter(standsBeside).flatMap(({ parts }) => writer.write(parts));
  const systemInstruction = instructions.length > 0 ? { parts: instructions } : undefined;
  const body = normalised(base).with({ systemInstruction, contents });
  const isSameFormat = JSON.stringify(format) === JSON.stringify(readFormat(configIn(base)));
  return withConfig(body, { maxOutputTokens: maxTokens, ...(!isSameFormat && formatFields(format)) });
}

const formatFields = (format: Format | undefined) => ({
  responseMimeType: format && 'application/json',
  responseJsonSchema: format?.schema,
  responseSchema: undefined,
});

export function instruct(base: Body, text: string): Body {
  const body = normalised(base);
  const own = objectOr(body.get('systemInstruction'));
  return body.with({ systemInstruction: { ...own, parts: [{ text }, ...listOf(own.parts)] } });
}

export const callPart = (call: ToolCall, thoughtSignature: string | undefined): JsonObject => ({
  functionCall: { id: call.id || undefined, name: call.name, args: argumentsOf(call) },
  thoughtSignature,
});

class PartWriter {
  /** A result must repeat its call's name, and its id only if the caller's history has one. */
  private readonly calls = new Map<string, { id?: unknown; name?: unknown }>();

  contentsOf({ role, parts, native }: Turn): unknown[] {
    for (const call of partsOf(parts, 'tool-call'))
      this.calls.set(call.id, objectOr(ownValue(call.native)?.functionCall ?? call));
    const own = ownValue(native)?.contents;
    if (own) return listOf(own);
    const written = this.write(parts);
    return written.length > 0 ? [{ role: role === 'assistant' ? 'model' : 'user', parts: written }] : [];
  }

  /** Reasoning is written only as the signature of the call that follows it. */
  write(parts: readonly Part[]): JsonObject[] {
    const first = parts.find(({ kind }) => kind === 'tool-call');
    const reasoning: Reasoning[] = [];
    return parts.flatMap<JsonObject>((part) => {
      if (isBlank(part)) return [];
      const own = ownValue(part.native);
      switch (part.kind) {
        case 'reasoning':
          reasoning.push(part);
          return own ?? [];
        case 'tool-call': {
          const thoughts = reasoning.splice(0);
          return own ?? callPart(part, signatureFor(thoughts, part === first));
        }
        case 'tool-result':
          return own ?? this.resultOf(part);
        case 'opaque':
          return own ?? [];
        default:
          return own ?? { ...partOf(part) };
      }
    });
  }

  private resultOf({ id: given, parts, isError }: ToolResult): JsonObject {
    const { id, name } = this.calls.get(given) ?? { name: given };
    const response = { [isError ? 'error' : 'output']: textIn(parts, '\n') };
    const media = this.write(parts.filter(({ kind }) => kind !== 'text'));
    return {
      functionResponse: { id: id || undefined, name, response, parts: media.length > 0 ? media : undefined },
    };
  }
}
