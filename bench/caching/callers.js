// A task's request in each dialect, with what that dialect's agents do to have it cached.
const SESSION = 'session-1';
const MARK = { type: 'ephemeral' };

const user = (content) => ({ role: 'user', content });
const text = (words) => ({ type: 'text', text: words });
const reminding = (role, reminder) => (reminder ? [{ role, content: reminder }] : []);

/** Most chat agents name no session. */
function chat({ system, tools, question, steps }, model) {
  const history = steps.flatMap(({ said, calls, reminder }) => [
    {
      role: 'assistant',
      content: said,
      tool_calls: calls.map(({ id, name, args }) => ({
        id,
        type: 'function',
        function: { name, arguments: JSON.stringify(args) },
      })),
    },
    ...calls.map(({ id, result }) => ({ role: 'tool', tool_call_id: id, content: result })),
    ...reminding('system', reminder),
  ]);
  const messages = [{ role: 'system', content: system }, user(question), ...history];
  const body = { model, messages, tools: tools.map((tool) => ({ type: 'function', function: tool })) };
  return { path: '/v1/chat/completions', body };
}

function responses({ system, tools, question, steps }, model) {
  const history = steps.flatMap(({ said, calls, reminder }) => [
    { role: 'assistant', content: said },
    ...calls.map(({ id, name, args }) => ({
      type: 'function_call',
      call_id: id,
      name,
      arguments: JSON.stringify(args),
    })),
    ...calls.map(({ id, result }) => ({ type: 'function_call_output', call_id: id, output: result })),
    ...reminding('developer', reminder),
  ]);
  const body = {
    model,
    instructions: system,
    input: [user(question), ...history],
    tools: tools.map((tool) => ({ type: 'function', ...tool })),
    store: false,
    prompt_cache_key: SESSION,
  };
  return { path: '/v1/responses', body };
}

/** It marks the instructions and its last two turns, so that it never misses the cache. */
function messages({ system, tools, question, steps }, model) {
  const later = steps.map(({ said, calls, reminder }) => [
    {
      role: 'assistant',
      content: [
        text(said),
        ...calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: args })),
      ],
    },
    user(calls.map(({ id, result }) => ({ type: 'tool_result', tool_use_id: id, content: result }))),
    ...reminding('system', reminder && [text(reminder)]),
  ]);
  const turns = [[user([text(question)])], ...later];
  for (const turn of turns.slice(-2)) turn.at(-1).content.at(-1).cache_control = MARK;
  const body = {
    model,
    max_tokens: 4000,
    system: [{ ...text(system), cache_control: MARK }],
    messages: turns.flat(),
    tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
  };
  const headers = { 'anthropic-version': '2023-06-01', 'x-claude-code-session-id': SESSION };
  return { path: '/v1/messages', headers, body };
}

function gemini({ system, tools, question, steps }, model) {
  const history = steps.flatMap(({ said, calls, reminder }) => {
    const results = calls.map(({ id, name, result }) => ({
      functionResponse: { id, name, response: { output: result } },
    }));
    return [
      {
        role: 'model',
        parts: [{ text: said }, ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args } }))],
      },
      { role: 'user', parts: [...results, ...(reminder ? [{ text: reminder }] : [])] },
    ];
  });
  const functionDeclarations = tools.map(({ parameters, ...tool }) => ({
    ...tool,
    parametersJsonSchema: parameters,
  }));
  const body = {
    systemInstruction: { parts: [{ text: system }] },
    contents: [{ role: 'user', parts: [{ text: question }] }, ...history],
    tools: [{ functionDeclarations }],
  };
  return { path: `/v1beta/models/${model}:generateContent`, body };
}

export const CALLERS = { chat, responses, messages, gemini };
