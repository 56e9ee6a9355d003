// OpenAI's Responses API with a reasoning model. It refuses what OpenAI is known to refuse of a history that moved.
import { demand, demandOnly, nextId, pieces, sign } from '../../providers/fakes/fake.js';
import { openai } from '../../providers/fakes/openai.js';
import { textIn } from './text.js';

const FIELDS =
  `model input instructions stream stream_options store include tools tool_choice parallel_tool_calls
  reasoning text max_output_tokens prompt_cache_key client_metadata metadata safety_identifier user`.split(
    /\s+/,
  );
const PREFIXES = {
  message: 'msg_',
  reasoning: 'rs_',
  function_call: 'fc_',
  custom_tool_call: 'ctc_',
  tool_search_call: 'tsc_',
};
const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 80 },
  output_tokens: 20,
  output_tokens_details: { reasoning_tokens: 5 },
  total_tokens: 120,
};

const stored = new Map();
/** The id of the item that each encrypted content was made for. */
const sealed = new Map();

export const responses = {
  basePath: '/v1',
  provider: { type: 'openai', endpoints: ['responses'] },
  model: 'gpt-5.5',
  overflow: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  error: openai.error,
  frame: (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
  check({ path, params }) {
    demand(path === '/v1/responses', 'Not found');
    demandOnly(params, FIELDS, (name) => `Unknown parameter: '${name}'.`);
    checkItems(itemsIn(params), params.store !== false);
  },
  read: (params) => ({
    tools: [...toolsIn(params).keys()],
    turns: itemsIn(params).flatMap(({ type, role, content, output }) => {
      if (type?.endsWith('_call_output')) return { role: 'tool', text: textIn(output) };
      return role ? { role, text: textIn(content) } : [];
    }),
  }),
  write({ text, calls }, params) {
    const { model, store = true, include } = params;
    const item = (type, fields) => ({ id: nextId(PREFIXES[type]), type, ...fields });
    const reasoning = item('reasoning', { summary: [] });
    if (include?.includes('reasoning.encrypted_content')) {
      reasoning.encrypted_content = sign(reasoning.id);
      sealed.set(reasoning.encrypted_content, reasoning.id);
    }
    const status = 'completed';
    const output = [reasoning];
    if (text) {
      const content = [{ type: 'output_text', text, annotations: [] }];
      output.push(item('message', { role: 'assistant', status, content }));
    }
    for (const { name, args } of calls) {
      const [type, fields] = callTo(toolsIn(params).get(name), args);
      output.push(item(type, { call_id: nextId('call_'), ...fields, status }));
    }
    if (store) for (const made of output) stored.set(made.id, made);
    return {
      id: nextId('resp_'),
      object: 'response',
      created_at: 1,
      model,
      store,
      status,
      output,
      usage: USAGE,
    };
  },
  sealOf: ({ output: [reasoning] }) => reasoning.encrypted_content ?? reasoning.id,
  eventsOf(response) {
    const begun = { ...response, status: 'in_progress', output: [], usage: null };
    return [
      ['created', { response: begun }],
      ['in_progress', { response: begun }],
      ...response.output.flatMap(itemEvents),
      ['completed', { response }],
    ].map(([name, fields], sequence_number) => ({ type: `response.${name}`, sequence_number, ...fields }));
  },
  carries: {
    text: ({ type }) => type === 'response.output_text.delta',
    call: ({ type }) => /_call_\w+\.delta$/.test(type),
  },
};

function itemsIn({ input, store }) {
  if (typeof input === 'string') return [{ role: 'user', content: input }];
  return input.map((item) => {
    if (item.type !== 'item_reference') return item;
    demand(store !== false && stored.has(item.id), `Item with id '${item.id}' not found.`);
    return stored.get(item.id);
  });
}

/** The tools on offer, by the names that they have at other vendors. */
function toolsIn(params) {
  const offered = [params, ...itemsIn(params)].flatMap(({ tools = [] }) => tools);
  const tools = offered.flatMap((tool) => tool.tools?.map((it) => ({ ...it, namespace: tool.name })) ?? tool);
  return new Map(
    tools.map((tool) => [[tool.namespace ?? [], tool.name ?? tool.type].flat().join('__'), tool]),
  );
}

function callTo({ type, name, namespace }, args) {
  if (type === 'tool_search') return ['tool_search_call', { execution: 'client', arguments: args }];
  if (type === 'custom') return ['custom_tool_call', { name, namespace, input: args.input }];
  return ['function_call', { name, namespace, arguments: JSON.stringify(args) }];
}

function checkItems(items, isStored) {
  const awaited = new Set();
  for (const [at, { type = 'message', id, call_id, encrypted_content, content }] of items.entries()) {
    demand(!id || id.length <= 64, `Invalid 'input[${at}].id': string too long.`);
    demand(!id || id.startsWith(PREFIXES[type] ?? ''), `Invalid 'input[${at}].id': '${id}'.`);
    if (type === 'reasoning') {
      demand(!content?.length, `Invalid 'input[${at}].content': array too long.`);
      demand(encrypted_content || (isStored && stored.has(id)), `Item with id '${id}' not found.`);
      demand(
        !encrypted_content || (id ? sealed.get(encrypted_content) === id : sealed.has(encrypted_content)),
        'The encrypted content could not be verified.',
      );
      const next = items[at + 1];
      demand(
        !id || next?.role === 'assistant' || next?.type?.endsWith('_call'),
        `Item '${id}' of type 'reasoning' was provided without its required following item.`,
      );
    }
    if (type.endsWith('_call')) awaited.add(call_id);
    if (type.endsWith('_output')) {
      demand(awaited.delete(call_id), `No tool call found for function call output with call_id ${call_id}.`);
    }
  }
  demand(awaited.size === 0, `No tool output found for function call ${[...awaited]}.`);
}

function itemEvents(item, output_index) {
  const place = { item_id: item.id, output_index };
  const around = (empty, inner) => [
    ['output_item.added', { output_index, item: { ...item, ...empty } }],
    ...inner,
    ['output_item.done', { output_index, item }],
  ];
  const field = { function_call: 'arguments', custom_tool_call: 'input' }[item.type];
  if (field) {
    return around({ status: 'in_progress', [field]: '' }, [
      ...pieces(item[field]).map((delta) => [`${item.type}_${field}.delta`, { ...place, delta }]),
      [`${item.type}_${field}.done`, { ...place, [field]: item[field] }],
    ]);
  }
  if (item.type !== 'message') return around({}, []);
  const [part] = item.content;
  const inPart = { ...place, content_index: 0 };
  return around({ status: 'in_progress', content: [] }, [
    ['content_part.added', { ...inPart, part: { ...part, text: '' } }],
    ...pieces(part.text).map((delta) => ['output_text.delta', { ...inPart, delta }]),
    ['output_text.done', { ...inPart, text: part.text }],
    ['content_part.done', { ...inPart, part }],
  ]);
}
