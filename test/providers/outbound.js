export const user = (content) => ({ role: 'user', content });
export const call = (id, args = '{}', name = 'weather') => ({
  id,
  type: 'function',
  function: { name, arguments: args },
});
export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const result = (id, content = 'Sunny') => ({ role: 'tool', tool_call_id: id, content });
export const toolTurn = (id) => [user('Hi'), calling(call(id)), result(id)];

export const WEATHER = {
  type: 'function',
  function: { name: 'weather', parameters: { type: 'object', properties: { city: { type: 'string' } } } },
};
