// Writes a prompt that a rescue has edited back into the caller's request.
import { type Body, type Part, type Prompt, standsBeside, type Turn } from '../../../../src/core/index.js';
import { argumentsOf, isBlank } from '../../common/conversation.js';
import { packSignature } from '../../common/signatures.js';
import { contentBlock, marked } from '../blocks.js';
import { type Block, blocksIn, objectAt, ownValue, textBlock, withOutputConfig } from '../fields.js';
import { thoughtOf } from '../thoughts.js';
import { readFormat } from './read-options.js';
import { isAttribution } from './read-parts.js';

export function writePrompt({ turns, options: { maxTokens, format } }: Prompt, base: Body): Body {
  // Not every model takes a system message, so ours join the `system` field.
  const messages = turns
    .filter((turn) => !standsBeside(turn))
    .flatMap((turn) => {
      const own = ownValue(turn.native);
      if (own) return [own];
      const content = blocksOf(turn.parts);
      return content.length > 0 ? [{ role: turn.role === 'tool' ? 'user' : turn.role, content }] : [];
    });
  const body = base.with({ system: systemOf(turns.filter(standsBeside)), messages, max_tokens: maxTokens });
  const given = readFormat(base);
  if (format && given ? format.schema === given.schema : format === given) return body;
  const written = format?.schema && { type: 'json_schema', schema: format.schema };
  return withOutputConfig(body.with({ output_format: undefined }), {
    ...objectAt(base, 'output_config'),
    format: written,
  });
}

function systemOf(turns: Turn[]): unknown {
  const untouched = turns.length === 1 && ownValue(turns[0]?.native)?.system;
  const blocks = attributionFirst(turns.flatMap(({ parts }) => blocksOf(parts)));
  return untouched || (blocks.length > 0 ? blocks : undefined);
}

export function instruct(base: Body, instructions: string): Body {
  const own = blocksIn(base.get('system') || []);
  return base.with({ system: attributionFirst([textBlock(instructions), ...own]) });
}

/** Anthropic removes Claude Code's billing block from the prompt only if it is the first block. */
const attributionFirst = (blocks: Block[]) => [
  ...blocks.filter(isAttribution),
  ...blocks.filter((block) => !isAttribution(block)),
];

const blocksOf = (parts: readonly Part[]): Block[] =>
  parts.flatMap<Block>((part) => (isBlank(part) ? [] : (blockOf(part) ?? [])));

/** A part as a caller holds it: another vendor's signature is packed into the thinking block's. */
export function blockOf(part: Part): Block | undefined {
  const own = ownValue(part.native);
  switch (part.kind) {
    case 'text':
      return own && own.type !== 'text' ? own : { ...own, ...contentBlock(part) };
    case 'media':
      return own ?? contentBlock(part);
    case 'reasoning':
      return (
        own ??
        thoughtOf(part) ?? {
          type: 'thinking',
          thinking: part.text,
          signature: packSignature(part.signature, 'messages'),
        }
      );
    case 'tool-call':
      return {
        ...own,
        type: 'tool_use',
        id: part.id,
        name: part.name,
        input: argumentsOf(part),
        ...marked(part.cache),
      };
    case 'tool-result':
      return (
        own ?? {
          type: 'tool_result',
          tool_use_id: part.id,
          content: blocksOf(part.parts),
          is_error: part.isError || undefined,
          ...marked(part.cache),
        }
      );
    case 'opaque':
      return own;
  }
}
