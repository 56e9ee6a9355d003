import type { Guard, GuardRequest } from '../../core/guard.js';
import {
  BadRequest,
  type Call,
  type JsonObject,
  mediaIn,
  type Prompt,
  partsOf,
  promptOf,
  type ToolCall,
  type Turn,
  textIn,
} from '../../core/index.js';

/** What a guard is told of a request. It holds none of the caller's keys or headers. */
export function guardRequestOf(call: Call, texts: readonly string[], { params }: Guard): GuardRequest {
  return {
    input_type: 'request',
    texts: [...texts],
    model: call.model,
    litellm_call_id: call.id,
    litellm_trace_id: call.session ?? call.id,
    request_data: { user_api_key_alias: call.client.name, user_api_key_end_user_id: call.user },
    additional_provider_specific_params: params,
    ...conversationIn(call),
  };
}

function conversationIn({ endpoint, body }: Call): Partial<GuardRequest> {
  try {
    return endpoint.dialect ? conversationOf(promptOf(endpoint, body)) : {};
  } catch (error) {
    // A target may take a history that the proxy cannot parse, and its texts are checked all the same.
    if (error instanceof BadRequest) return {};
    throw error;
  }
}

function conversationOf(prompt: Prompt): Partial<GuardRequest> {
  const images = mediaIn(prompt).filter(({ type }) => type.startsWith('image/'));
  const tools = prompt.tools.map(({ name, description, schema }) => ({
    type: 'function',
    function: { name, description, parameters: schema },
  }));
  return {
    structured_messages: prompt.turns.flatMap(messagesOf),
    tools: ifAny(tools),
    tool_calls: ifAny(prompt.turns.flatMap(({ parts }) => partsOf(parts, 'tool-call').map(toolCallOf))),
    images: ifAny(images.map(({ url, type, data }) => url ?? `data:${type};base64,${data}`)),
  };
}

function messagesOf({ role, parts }: Turn): JsonObject[] {
  const results = partsOf(parts, 'tool-result').map((result) => ({
    role: 'tool',
    tool_call_id: result.id,
    content: textIn(result.parts, '\n'),
  }));
  const content = textIn(parts, '\n');
  const calls = ifAny(partsOf(parts, 'tool-call').map(toolCallOf));
  if (!content && !calls) return results;
  return [
    ...results,
    { role: role === 'tool' ? 'user' : role, content, ...(calls && { tool_calls: calls }) },
  ];
}

const toolCallOf = ({ id, name, text }: ToolCall) => ({
  id,
  type: 'function',
  function: { name, arguments: text },
});

const ifAny = <Item>(items: Item[]) => (items.length > 0 ? items : undefined);
