import { type Body, type Host, isObject, isSame, type JsonObject } from '../../src/core/index.js';
import { pathSegment } from '../dialects/common/names.js';
import { siftBetas, VERTEX_BETAS } from './betas.js';
import { withPlainCacheMarks } from './claude-fields.js';
import { addBearer } from './credentials.js';
import { withQuery } from './query.js';

const CLAUDE = { anthropic_version: 'vertex-2023-10-16' };
const CALL_MEMBERS = ['functionCall', 'functionResponse', 'function_call', 'function_response'];

/** Gemini and Claude in their own dialects, and other models through the OpenAI-compatible API. */
export const vertex: Host = {
  request(dialect, upstream, body, headers) {
    const { provider, model } = upstream.target;
    // The base path ends in the project and the location.
    const to = (path: string, sent: Body) => ({
      path: provider.basePath + withQuery(path, provider.query),
      headers,
      body: sent.packets(),
    });
    const path = dialect.path(upstream);
    addBearer(headers, upstream.key.secret);
    if (dialect.name === 'gemini')
      return to(`/publishers/google${path.replace('/google%2F', '/')}`, withoutCallIds(body));
    if (dialect.name !== 'messages') return to(`/endpoints/openapi${path}`, body);

    siftBetas(headers, provider, VERTEX_BETAS);
    const fitted = withPlainCacheMarks(body).with(CLAUDE);
    if (path.endsWith('/count_tokens'))
      return to('/publishers/anthropic/models/count-tokens:rawPredict', fitted);
    const name = pathSegment(model).replaceAll('%40', '@');
    return to(
      `/publishers/anthropic/models/${name}:${upstream.stream ? 'streamRawPredict' : 'rawPredict'}`,
      fitted.with({ model: undefined }),
    );
  },
};

/** Vertex refuses the ids of tool calls for some models and regions, and pairs calls with results by their order. */
function withoutCallIds(body: Body): Body {
  if (!body.mayInclude('"id"')) return body;
  const given = body.get('contents');
  const contents = editEach(given, (content) => {
    const parts = editEach(content.parts, withoutCallId);
    return parts === content.parts ? content : { ...content, parts };
  });
  return contents === given ? body : body.with({ contents });
}

function withoutCallId(part: JsonObject): JsonObject {
  const name = CALL_MEMBERS.find((name) => isObject(part[name]) && part[name].id !== undefined);
  return name ? { ...part, [name]: { ...(part[name] as JsonObject), id: undefined } } : part;
}

/** Edits the objects in a list. It is the same list if none changes. */
function editEach(list: unknown, edit: (item: JsonObject) => JsonObject): unknown {
  if (!Array.isArray(list)) return list;
  const edited = list.map((item) => (isObject(item) ? edit(item) : item));
  return isSame(list, edited) ? list : edited;
}
