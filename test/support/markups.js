// A call to `book` with the city Bergen and 2 nights, as each family of models writes it.
const JSON_ARGUMENTS = '{"city":"Bergen","nights":2}';

const invoke = (prefix, wrapper) =>
  [
    `<${wrapper}>`,
    `<${prefix}invoke name="book">`,
    `<${prefix}parameter name="city" string="true">Bergen</${prefix}parameter>`,
    `<${prefix}parameter name="nights" string="false">2</${prefix}parameter>`,
    `</${prefix}invoke>`,
    `</${wrapper}>`,
  ].join('\n');

const deepSeek = (call) =>
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>${call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`;

export const MARKUPS = Object.entries({
  ...Object.fromEntries(
    ['｜', '｜｜', '|', '‖'].map((bar) => {
      const prefix = `${bar}DSML${bar}`;
      return [prefix, invoke(prefix, `${prefix}tool_calls`)];
    }),
  ),
  invoke: invoke('', 'function_calls'),
  MiniMax: invoke('', 'minimax:tool_call'),
  'DeepSeek V3': deepSeek(`function<｜tool▁sep｜>book\n\`\`\`json\n${JSON_ARGUMENTS}\n\`\`\``),
  'DeepSeek V3.1': deepSeek(`book<｜tool▁sep｜>${JSON_ARGUMENTS}`),
  Kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.book:0<|tool_call_argument_begin|>${JSON_ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>`,
  Harmony: `<|start|>assistant<|channel|>commentary to=functions.book <|constrain|>json<|message|>${JSON_ARGUMENTS}<|call|>`,
  'Harmony, stripped': `assistantcommentary to=functions.book json${JSON_ARGUMENTS}`,
  Mistral: `[TOOL_CALLS]book[ARGS]${JSON_ARGUMENTS}`,
  Llama: `<function=book>${JSON_ARGUMENTS}</function>`,
  'Qwen3-Coder':
    '<tool_call>\n<function=book>\n<parameter=city>\nBergen\n</parameter>\n<parameter=nights>\n2\n</parameter>\n</function>\n</tool_call>',
  GLM: '<tool_call>book\n<arg_key>city</arg_key>\n<arg_value>Bergen</arg_value>\n<arg_key>nights</arg_key><arg_value>2</arg_value>\n</tool_call>',
  Hermes: `<tool_call>\n{"name": "book", "arguments": ${JSON_ARGUMENTS}}\n</tool_call>`,
  'Hermes, name last': `<tool_call>{"arguments": ${JSON_ARGUMENTS}, "name": "book"}</tool_call>`,
});
