// The blocks of a caller's history as parts.
import {
  isObject,
  type JsonObject,
  type Opaque,
  type Part,
  type ToolResult,
  textPart,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, optional } from '../../common/checks.js';
import { inlineMedia, mediaAt } from '../../common/media.js';
import { unpackSignature } from '../../common/signatures.js';
import type { Losses } from '../../common/vocabulary.js';
import { type Block, blocksIn, inputOf, native } from '../fields.js';
import { withoutNotice } from '../verdict.js';
import { BLOCKS } from './vocabulary.js';

/** Claude Code's first system block. It is meant for Anthropic's billing, and for no model. */
const ATTRIBUTION = /^x-anthropic-billing-header:.*\n*/;

export const isAttribution = ({ text }: Block): boolean => typeof text === 'string' && ATTRIBUTION.test(text);

export const cacheMarkOf = ({ cache_control: mark }: JsonObject) => (isObject(mark) ? mark : undefined);

const textsIn = (content: unknown) => blocksIn(content).map(({ text }) => text);
const joined = (...texts: unknown[]) =>
  textPart(
    texts
      .flat()
      .filter((text) => typeof text === 'string')
      .join('\n\n'),
  );

export class PartReader {
  /** The tools that the history has brought in (true) or withdrawn (false). */
  readonly loadedTools = new Map<unknown, boolean>();
  /** The tools that the history defines itself. */
  readonly definedTools: JsonObject[] = [];

  constructor(readonly losses: Losses) {}

  read(content: unknown, where: string): Part[] {
    if (typeof content === 'string') return this.read(blocksIn(content), where);
    return asList(content ?? [], where).map((given, index) => {
      const place = `${where}[${index}]`;
      const block = asObject(given, place);
      const part = this.partOf(block, place) ?? ({ kind: 'opaque' } as const);
      // The part is changed in place, since spreading parts of many shapes takes twice as long as parsing them.
      return Object.assign(part, { native: native(block), cache: cacheMarkOf(block) });
    });
  }

  /** Undefined for a block that translation leaves out. */
  private partOf(block: Block, where: string): Exclude<Part, Opaque> | undefined {
    const string = (name: string) => asString(block[name], `${where}.${name}`);
    const type = string('type');
    if (!this.losses.carries(BLOCKS, type)) return undefined;
    switch (type) {
      case 'text': {
        const text = withoutNotice(string('text').replace(ATTRIBUTION, ''));
        return text === '' && block.text ? undefined : textPart(text);
      }
      case 'image':
      case 'document':
        return this.mediaOf(block, asObject(block.source, `${where}.source`), `${where}.source`);
      case 'search_result':
        return joined(block.title, block.source, textsIn(block.content));
      case 'thinking':
        return {
          kind: 'reasoning',
          text: string('thinking'),
          signature: unpackSignature(block.signature, 'messages'),
        };
      case 'redacted_thinking':
        return {
          kind: 'reasoning',
          text: '',
          signature: { dialect: 'messages', value: string('data'), isRedacted: true },
        };
      case 'tool_use':
        this.loadedTools.set(block.name, true);
        return { kind: 'tool-call', id: string('id'), name: string('name'), text: inputOf(block) };
      case 'tool_result':
        return this.resultOf(string('tool_use_id'), block, where);
      case 'tool_reference':
        return this.toolChange({ name: block.tool_name }, true);
      case 'tool_addition':
      case 'tool_removal':
        return this.toolChange(asObject(block.tool, `${where}.tool`), type === 'tool_addition');
      case 'compaction':
        if (typeof block.content === 'string') return textPart(block.content);
        return block.encrypted_content ? this.losses.need('a sealed compaction') : undefined;
      default:
        throw new TypeError(`The block "${type}" is listed as carried, and has no reader.`);
    }
  }

  private mediaOf({ type, title, context }: Block, source: JsonObject, where: string) {
    const name = optional(asString, title, `${where}.title`);
    const string = (field: string) => asString(source[field], `${where}.${field}`);
    switch (source.type) {
      case 'base64':
        return { ...inlineMedia(string('data'), string('media_type')), name };
      case 'url': {
        const media = mediaAt(string('url'), type === 'image' ? 'image/jpeg' : 'application/pdf', where);
        return media ? { ...media, name } : this.losses.need('a data URL that is not in base64');
      }
      case 'text':
        return joined(name, context, string('data'));
      case 'content':
        if (textsIn(source.content).includes(undefined)) this.losses.need('images inside a document');
        return joined(name, context, textsIn(source.content));
      default:
        return this.losses.need('a file uploaded to another provider');
    }
  }

  private resultOf(id: string, block: Block, where: string): ToolResult {
    const isNested = blocksIn(block.content).some(({ type }) => type === 'tool_result');
    const parts = (isNested ? [] : this.read(block.content, `${where}.content`)).filter(
      (part) => part.kind === 'text' || part.kind === 'media' || part.kind === 'opaque',
    );
    if (isNested) this.losses.need('a tool result inside another');
    return { kind: 'tool-result', id, parts, isError: block.is_error === true };
  }

  private toolChange({ name, definition }: JsonObject, isLoaded: boolean) {
    if (isObject(definition)) this.definedTools.push(definition);
    const tool = isObject(definition) ? definition.name : name;
    this.loadedTools.set(tool, isLoaded);
    return textPart(`The tool ${JSON.stringify(tool)} is ${isLoaded ? 'now' : 'no longer'} available.\n`);
  }
}
