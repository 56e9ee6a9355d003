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
import { callIn, flatName, kindOfCall, kindOfResult } from '../calls.js';
import { isCompaction, isReasoning, native, stringOr, thoughtsIn, typeOf } from '../items.js';
import { NEEDS } from './references.js';

type Needs = Set<string>;

/** Items that only OpenAI's models can act on, each with the words that name it in an error. */
const UNTRANSLATABLE = new Map([
  ['computer_call_output', 'the computer tool'],
  ['mcp_approval_response', 'an approval for a hosted MCP tool'],
  ['compaction_trigger', 'a remote compaction'],
]);

const opaque = (value: JsonObject): Opaque => ({ kind: 'opaque', native: native(value) });

export function readItem(item: JsonObject, index: number, needs: Needs): Turn {
  const turn = (role: Turn['role'], ...parts: Part[]): Turn => ({ role, parts, index, native: native(item) });
  const where = `input[${index}]`;
  const type = typeOf(item);
  if (type === 'message') {
    const role = item.role === 'developer' || item.role === 'system' ? 'system' : item.role;
    const parts = readContent(item.content, `${where}.content`, needs);
    return { ...turn(role === 'system' || role === 'assistant' ? role : 'user'), parts };
  }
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
    const parts = readResult(item, `${where}.output`, needs);
    return turn('tool', {
      kind: 'tool-result',
      id,
      parts,
      ...(item.status === 'failed' && { isError: true }),
    });
  }
  if (type === 'item_reference' && !isReasoning(item)) needs.add(NEEDS.item);
  const need = isCompaction(item) ? NEEDS.compaction : UNTRANSLATABLE.get(type);
  if (need) needs.add(need);
  // These are given the system's role so that compression never trims them from the history.
  return turn(type === 'additional_tools' || isCompaction(item) ? 'system' : 'assistant', opaque(item));
}

function readResult({ type, output, tools, status }: JsonObject, where: string, needs: Needs) {
  if (type === 'tool_search_output') {
    const names = objectsIn(tools).flatMap(namesIn);
    return [
      textPart(names.length ? `These tools are now available: ${names.join(', ')}` : 'No tool was found.'),
    ];
  }
  if (type === 'shell_call_output') return [textPart(JSON.stringify(output ?? []))];
  return readContent(output ?? (type === 'apply_patch_call_output' ? status : ''), where, needs);
}

function namesIn({ type, name, tools }: JsonObject): string[] {
  if (type !== 'namespace') return [flatName(stringOr(name, ''))];
  return objectsIn(tools).map((tool) => flatName(stringOr(tool.name, ''), stringOr(name, '')));
}

function readContent(content: unknown, where: string, needs: Needs): (Text | Media | Opaque)[] {
  if (typeof content === 'string') return [textPart(content)];
  return asList(content ?? [], where).map((given, at) => {
    const part = asObject(given, `${where}[${at}]`);
    const read = readPart(part, `${where}[${at}]`);
    if (!read) needs.add(part.file_id ? 'a file id' : `content of type ${quoted(part.type)}`);
    return read ? { ...read, native: native(part) } : opaque(part);
  });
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
