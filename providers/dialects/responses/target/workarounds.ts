import {
  type Body,
  isObject,
  objectsIn,
  parseJson,
  Verbatim,
  type Workaround,
} from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';
import { flattenUnion } from '../../common/schema.js';
import { isReasoning } from '../items.js';
import {
  fixItems,
  withoutId,
  withoutPlainReasoning,
  withoutReasoning,
  withoutUnsealedReasoning,
  withShortCallId,
} from './relay.js';

function workaround(name: string, isLasting: boolean, words: RegExp, apply: Workaround['apply']): Workaround {
  return {
    name: `responses-${name}`,
    isLasting,
    // A missing item comes as a 404, which may have been taken for a missing model.
    answers: (failure) =>
      words.test(complaintOf(failure.status === 404 ? { ...failure, reason: 'bad_request' } : failure)),
    apply,
  };
}

function withoutInner(body: Body, field: string, inner: string): Body | undefined {
  const given = body.get(field);
  if (!isObject(given) || given[inner] === undefined) return undefined;
  const { [inner]: _, ...rest } = given;
  return body.with({ [field]: Object.keys(rest).length > 0 ? rest : undefined });
}

function withoutEncryption(body: Body): Body | undefined {
  const include = body.get('include');
  if (!Array.isArray(include) || !include.includes('reasoning.encrypted_content')) return undefined;
  const rest = include.filter((name) => name !== 'reasoning.encrypted_content');
  return body.with({ include: rest.length > 0 ? rest : undefined });
}

/** OpenAI refuses a reasoning item that no message or tool call of the model's follows. */
function withoutStrandedReasoning(body: Body): Body | undefined {
  const items = objectsIn(body.get('input'));
  const stranded = new Set<unknown>();
  let isFollowed = false;
  for (const item of items.toReversed()) {
    if (!isReasoning(item))
      isFollowed = item.role ? item.role === 'assistant' : !String(item.type).endsWith('_output');
    else if (!isFollowed) stranded.add(item);
  }
  return fixItems(
    body,
    (item) => (stranded.has(item) ? undefined : item),
    withoutUnsealedReasoning,
    withoutId,
  );
}

function withoutTopUnions(body: Body): Body | undefined {
  const given = objectsIn(body.get('tools'));
  const tools = given.map((tool) => {
    const schema = tool.parameters instanceof Verbatim ? parseJson(tool.parameters.json) : tool.parameters;
    const parameters = isObject(schema) ? flattenUnion(schema) : schema;
    return parameters === schema ? tool : { ...tool, parameters, strict: false };
  });
  return tools.some((tool, at) => tool !== given[at]) ? body.with({ tools }) : undefined;
}

/** Fields with no bearing on the answer, which other servers of this dialect may not know. */
const OPTIONAL_FIELDS = [
  'client_metadata',
  'prompt_cache_key',
  'prompt_cache_retention',
  'prompt_cache_options',
  'safety_identifier',
  'stream_options',
];

export const workarounds: readonly Workaround[] = [
  workaround(
    'no-encryption',
    true,
    /encrypted content is not supported|\binclude\b.{0,80}(?:not |un)supported|unsupported.{0,40}\binclude\b/,
    withoutEncryption,
  ),
  workaround(
    'foreign-reasoning',
    false,
    /invalid_encrypted_content|encrypted.content.{0,200}(?:verified|decrypt)|decrypt.{0,80}encrypted/,
    (body) => fixItems(body, withoutReasoning, withoutId),
  ),
  workaround('plain-reasoning', false, /input\[\d+\]\.content.{0,40}array too long|reasoning_text/, (body) =>
    fixItems(body, withoutPlainReasoning),
  ),
  workaround('long-call-ids', true, /call_id.{0,80}(?:too long|maximum length)/, (body) =>
    /"call_id":\s*"[^"]{65}/.test(body.raw('input') ?? '') ? fixItems(body, withShortCallId) : undefined,
  ),
  workaround(
    'item-ids',
    false,
    /item with id .{0,200} not found|not persisted|invalid_id_prefix|input\[\d+\]\.id\b|duplicate item|without its required '?reasoning/,
    (body) => fixItems(body, withoutUnsealedReasoning, withoutId),
  ),
  workaround('stranded-reasoning', false, /without its required following item/, withoutStrandedReasoning),
  workaround('flat-schemas', true, /(?:any|one|all)of.{0,120}top.level/, withoutTopUnions),
  workaround('no-summary', true, /reasoning\.summary|reasoning summaries/, (body) =>
    withoutInner(body, 'reasoning', 'summary'),
  ),
  workaround('no-context', true, /reasoning\.context/, (body) => withoutInner(body, 'reasoning', 'context')),
  workaround('no-effort', false, /reasoning\.effort/, (body) => withoutInner(body, 'reasoning', 'effort')),
  workaround('no-verbosity', true, /text\.verbosity/, (body) => withoutInner(body, 'text', 'verbosity')),
  ...OPTIONAL_FIELDS.map((field) =>
    workaround(`no-${field}`, true, new RegExp(`\\b${field}\\b`), (body) =>
      body.has(field) ? body.with({ [field]: undefined }) : undefined,
    ),
  ),
];
