import type { Content, GenerationConfig, Part, Tool, ToolConfig } from '@google/genai';
import { demand, demandOnly, sign } from './fake.js';

export interface Params {
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  toolConfig?: ToolConfig;
  generationConfig?: GenerationConfig;
}

export const VERSIONS: Record<string, number> = {
  'gemini-2.5-flash': 2.5,
  'gemini-2.5-pro': 2.5,
  'gemini-3-pro-preview': 3,
  'gemini-3.6-flash': 3.6,
};

export const MODELS = Object.keys(VERSIONS);

const FIELDS: (keyof Params)[] = ['contents', 'systemInstruction', 'tools', 'toolConfig', 'generationConfig'];
const PART_FIELDS: (keyof Part)[] = [
  'text',
  'inlineData',
  'fileData',
  'functionCall',
  'functionResponse',
  'thoughtSignature',
];
const CONFIG_FIELDS: (keyof GenerationConfig)[] = [
  'maxOutputTokens',
  'stopSequences',
  'temperature',
  'topP',
  'topK',
  'seed',
  'responseMimeType',
  'responseJsonSchema',
  'thinkingConfig',
];
const STAND_INS = ['skip_thought_signature_validator', 'context_engineering_is_the_way_to_go'];

const unknown = (name: string) => `Invalid JSON payload received. Unknown name "${name}": Cannot find field.`;

export const signatureOf = ({ functionCall }: Part) => sign(functionCall?.name, functionCall?.args);

export function check(params: Params, model: string): void {
  const version = VERSIONS[model];
  demand(version, `models/${model} is not found`);
  demandOnly(params, FIELDS, unknown);
  for (const part of params.systemInstruction?.parts ?? [])
    demand(part.text, 'system_instruction: text is required');
  for (const { name = '', parameters } of params.tools?.flatMap((tool) => tool.functionDeclarations ?? []) ??
    []) {
    demand(/^[a-zA-Z_][\w.:-]{0,127}$/.test(name), 'Invalid function name.');
    demand(
      !parameters || !JSON.stringify(parameters).includes('"additionalProperties"'),
      unknown('additionalProperties'),
    );
  }
  demand(
    !params.toolConfig || params.tools?.length,
    'Function calling config is set without function_declarations.',
  );
  checkConfig(params, version, model.includes('-pro'));
  checkContents(params.contents, version);
}

function checkConfig(
  { generationConfig: config = {}, tools, toolConfig }: Params,
  version: number,
  isPro: boolean,
): void {
  demandOnly(config, CONFIG_FIELDS, (name) => `${name} is not enabled for this model`);
  demand((config.stopSequences?.length ?? 0) <= 5, 'The number of stop_sequences must not exceed 5');
  demand(Math.abs(config.seed ?? 0) <= 2 ** 31, "Invalid value at 'generation_config.seed' (TYPE_INT32)");
  if (config.responseMimeType) {
    demand(
      !tools || version >= 3,
      "Function calling with a response mime type: 'application/json' is unsupported",
    );
    demand(
      toolConfig?.functionCallingConfig?.mode !== 'ANY',
      'Forced function calling with a response mime type is unsupported',
    );
  }
  demand(!JSON.stringify(config.responseJsonSchema ?? {}).includes('"const":'), unknown('const'));
  const { thinkingLevel, thinkingBudget } = config.thinkingConfig ?? {};
  const levels = version < 3 ? [] : isPro ? ['LOW', 'HIGH'] : ['MINIMAL', 'LOW', 'MEDIUM', 'HIGH'];
  demand(!thinkingLevel || levels.includes(thinkingLevel), 'Thinking level is not supported for this model.');
  demand(!isPro || thinkingBudget !== 0, 'Budget 0 is invalid. This model only works in thinking mode.');
}

function checkContents(contents: Content[], version: number): void {
  demand(contents.at(-1)?.role === 'user', 'Requests ending with a model turn are not supported.');
  const question = contents.findLastIndex(
    ({ role, parts }) => role === 'user' && parts?.every((part) => !part.functionResponse),
  );
  let awaited: string[] = [];
  for (const [index, { role, parts = [] }] of contents.entries()) {
    demand(
      role === (index % 2 ? 'model' : 'user'),
      'Please ensure that multiturn requests alternate between user and model.',
    );
    demand(parts.length > 0, 'contents.parts must not be empty.');
    for (const part of parts) checkPart(part, version);
    const answered = parts.flatMap(({ functionResponse: it }) => (it ? [`${it.id} ${it.name}`] : []));
    demand(
      String(answered) === String(awaited),
      'Please ensure that function response parts match the function call parts.',
    );
    const calls = parts.filter((part) => part.functionCall);
    awaited = calls.map(({ functionCall: it }) => `${it?.id} ${it?.name}`);
    if (version >= 3 && index > question && calls[0]) {
      demand(
        calls[0].thoughtSignature,
        'Function call is missing a thought_signature in functionCall parts.',
      );
    }
  }
}

function checkPart(part: Part, version: number): void {
  demandOnly(part, PART_FIELDS, unknown);
  const { thoughtSignature: signature, ...data } = part;
  demand(
    Object.values(data).filter(Boolean).length === 1,
    "required oneof field 'data' must have one initialized field",
  );
  demand(!signature || [signatureOf(part), ...STAND_INS].includes(signature), 'Corrupted thought signature.');
  const struct = part.functionCall?.args ?? part.functionResponse?.response ?? {};
  demand(struct.constructor === Object, 'Invalid value (type.googleapis.com/google.protobuf.Struct)');
  demand(
    !part.functionResponse?.parts || version >= 3,
    'Multimodal function responses are not supported for this model.',
  );
  demand(part.inlineData?.mimeType !== 'image/gif', 'Unsupported MIME type: image/gif');
  demand(!part.fileData || part.fileData.fileUri?.startsWith('https:'), 'Invalid or unsupported file uri');
}
