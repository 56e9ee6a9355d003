// Fields of a Messages request that Anthropic takes and the clouds refuse. Neither changes the answer.
import { type Body, isObject, isSame, type JsonObject, objectsIn } from '../../src/core/index.js';

const EAGER_INPUT = 'eager_input_streaming';
const EAGER_INPUT_BETA = 'fine-grained-tool-streaming-2025-05-14';

/**
 * Asks for a tool's input to be streamed by the older beta, which it adds to the headers. With neither, a long tool
 * call is silent, and Bedrock sends no pings.
 */
export function withEagerInputAsBeta(body: Body, headers: Record<string, string>): Body {
  const given = body.hasItems('tools') && body.mayInclude(EAGER_INPUT) ? objectsIn(body.get('tools')) : [];
  if (!given.some((tool) => tool[EAGER_INPUT] !== undefined)) return body;
  if (given.some((tool) => tool[EAGER_INPUT]))
    headers['anthropic-beta'] = [headers['anthropic-beta'] ?? [], EAGER_INPUT_BETA].flat().join(',');
  return body.with({ tools: given.map((tool) => ({ ...tool, [EAGER_INPUT]: undefined })) });
}

/** Takes the `scope` off each cache mark. It belongs to a beta that only Anthropic has. */
export function withPlainCacheMarks(body: Body): Body {
  if (!body.mayInclude('"scope"')) return body;
  return ['tools', 'system', 'messages'].reduce((edited, field) => {
    const given = body.get(field);
    const list = withPlainMarks(given);
    return list === given ? edited : edited.with({ [field]: list });
  }, body);
}

function withPlainMarks(list: unknown): unknown {
  if (!Array.isArray(list)) return list;
  const edited = list.map((item) => (isObject(item) ? withPlainMark(item) : item));
  return isSame(list, edited) ? list : edited;
}

function withPlainMark(holder: JsonObject): JsonObject {
  const { cache_control: mark } = holder;
  const content = withPlainMarks(holder.content);
  if (isObject(mark) && 'scope' in mark)
    return { ...holder, content, cache_control: { type: mark.type, ttl: mark.ttl } };
  return content === holder.content ? holder : { ...holder, content };
}
