import {
  type JsonObject,
  type Media,
  type Opaque,
  objectOr,
  objectsIn,
  type Part,
  type Text,
  type Turn,
  textPart,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, quoted } from '../../common/checks.js';
import { wrapInput } from '../../common/free-text.js';
import { fileMedia, inlineMedia, mediaAt } from '../../common/media.js';
import { unpackSignature } from '../../common/signatures.js';
import type { Losses } from '../../common/vocabulary.js';
import { callIn, flatName, kindOfCall, kindOfResult } from '../calls.js';
import { isCompaction, isReasoning, native, stringOr, thoughtsIn, typeOf } from '../items.js';
import { summaryIn } from '../summary-item.js';
import { NEEDS } from './references.js';
import { ITEMS, PARTS, ROLES } from './vocabulary.js';

/** OpenAI's encrypted text begins like this. Codex puts plain text in the same field when another vendor wrote it. */
const SEALED_TEXT = /^gAAAAA/;

const opaque = (value: JsonObject): Opaque => ({ kind: 'opaque', native: native(value) });

export function readItem(item: JsonObject, index: number, losses: Losses): Turn {
  const turn = (role: Turn['role'], ...parts: Part[]): Turn => ({ role, parts, index, native: native(item) });
  const where = `input[${index}]`;
  const type = typeOf(item);
  if (!losses.carries(ITEMS, type, 'an item of type')) return turn('assistant', opaque(item));
  if (type === 'message') {
    losses.carries(ROLES, item.role ?? 'user', 'a message whose role is');
    const role = item.role === 'developer' || item.role === 'system' ? 'system' : item.role;
    const parts = readContent(item.content, `${where}.content`, losses);
    return { ...turn(role === 'system' || role === 'assistant' ? role : 'user'), parts };
  }
  if (type === 'agent_message') {
    const heading = textPart(`Message from the agent ${quoted(item.author)} to ${quoted(item.recipient)}:`);
    return turn('user', heading, ...readContent(item.content, `${where}.content`, losses));
  }
  const summary = summaryIn(item);
  if (summary) return turn('user', textPart(summary));
  if (type === 'reasoning') {
    const signature = unpackSignature(item.encrypted_content, 'responses');
    return turn('assistant', { kind: 'reasoning', text: thoughtsIn(item), signature, native: native(item) });
  }
  const kind = kindOfCall(item);
  if (kind) {
    const { isFreeform, ...call } = callIn(item, kind);
    return turn('assistant', isFreeform ? { ...call, text: wrapInput(call.text) } : call);
  }
  if (kindOfResult(item)) {
    const id = stringOr(item.call_id ?? item.id, '');
    const parts = readResult(item, `${where}.output`, losses);
    return turn('tool', {
      kind: 'tool-result',
      id,
      parts,
      ...(item.status === 'failed' && { isError: true }),
    });
  }
  if (type === 'item_reference' && !isReasoning(item)) losses.need(NEEDS.item);
  if (isCompaction(item)) losses.need(NEEDS.compaction);
  // These are given the system's role so that compression never trims them from the history.
  if (type === 'additional_tools' || type === 'configuration_update' || isCompaction(item))
    return turn('system', opaque(item));
  // What is left is a call or a result of a tool that the provider ran, or a reference.
  if (type !== 'item_reference') losses.leaveOut(type);
  return turn('assistant', opaque(item));
}

function readResult({ type, output, tools, status }: JsonObject, where: string, losses: Losses) {
  if (type === 'tool_search_output') {
    const names = objectsIn(tools).flatMap(namesIn);
    return [
      textPart(names.length ? `These tools are now available: ${names.join(', ')}` : 'No tool was found.'),
    ];
  }
  if (type === 'shell_call_output') return [textPart(JSON.stringify(output ?? []))];
  return readContent(output ?? (type === 'apply_patch_call_output' ? status : ''), where, losses);
}

function namesIn({ type, name, tools }: JsonObject): string[] {
  if (type !== 'namespace') return [flatName(stringOr(name, ''))];
  return objectsIn(tools).map((tool) => flatName(stringOr(tool.name, ''), stringOr(name, '')));
}

function readContent(content: unknown, where: string, losses: Losses): (Text | Media | Opaque)[] {
  if (typeof content === 'string') return [textPart(content)];
  return asList(content ?? [], where).map((given, at) => {
    const part = asObject(given, `${where}[${at}]`);
    if (!losses.carries(PARTS, part.type)) return opaque(part);
    if (part.type === 'encrypted_content') return readAgentText(part, losses);
    const read = readPart(part, `${where}[${at}]`);
    if (!read) losses.need(part.file_id ? 'a file id' : `content of type ${quoted(part.type)}`);
    return read ? { ...read, native: native(part) } : opaque(part);
  });
}

/** The text has no `native`, since a turn that a rescue edits is written back as a plain message. */
function readAgentText(part: JsonObject, losses: Losses): Text | Opaque {
  const text = stringOr(part.encrypted_content, '');
  if (!SEALED_TEXT.test(text)) return textPart(text);
  losses.need("an agent's message that OpenAI has encrypted");
  return opaque(part);
}

function readPart(part: JsonObject, where: string): Text | Media | undefined {
  switch (part.type) {
    case 'input_text':
    case 'output_text':
    case 'text':
      return textPart(asString(part.text, `${where}.text`));
    case 'refusal':
      return { ...textPart(stringOr(part.refusal, '')), isRefusal: true };
    case 'input_image': {
      const url = stringOr(part.image_url, stringOr(objectOr(part.image_url).url, ''));
      const image = url ? mediaAt(url, 'image/jpeg', `${where}.image_url`) : undefined;
      return image && { ...image, detail: stringOr(part.detail, undefined) };
    }
    case 'input_file': {
      const source = stringOr(part.file_data ?? part.file_url, '');
      return source ? fileMedia(source, stringOr(part.filename, undefined), where) : undefined;
    }
    case 'input_audio': {
      const { data, format } = objectOr(part.input_audio);
      return typeof data === 'string'
        ? inlineMedia(data, format === 'wav' ? 'audio/wav' : 'audio/mpeg')
        : undefined;
    }
    default:
      return undefined;
  }
}
