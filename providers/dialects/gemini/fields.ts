// Readers and editors of a Gemini request as plain JSON. Google takes each field's name in camelCase or in
// snake_case, and one object in place of a list of one.
import {
  type Body,
  isObject,
  type JsonObject,
  type Native,
  type NestedSettings,
  objectOr,
} from '../../../src/core/index.js';
import { camelCase } from '../common/names.js';

export const native = (value: JsonObject): Native => ({ dialect: 'gemini', value });

/** The original JSON of a turn, part or event, if it came in this dialect. */
export const ownValue = (given: Native | undefined): JsonObject | undefined =>
  given?.dialect === 'gemini' ? given.value : undefined;

/** An object with its own keys in camelCase. It is the same object if they are already, and empty if it is none. */
export function inCamelCase(value: unknown): JsonObject {
  const object = objectOr(value);
  if (!Object.keys(object).some((name) => name.includes('_'))) return object;
  return Object.fromEntries(Object.entries(object).map(([name, member]) => [camelCase(name), member]));
}

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value ? [value] : []);

const SNAKE_CASE_FIELDS = `system_instruction generation_config tool_config safety_settings cached_content
  service_tier continuation_token model_armor_config output_config generate_content_request`.split(/\s+/);

/** The request with its fields and its `generationConfig` in camelCase. It is the same body if they are already. */
export function normalised(given: Body): Body {
  const body = SNAKE_CASE_FIELDS.filter((name) => given.has(name)).reduce(
    (edited, name) => edited.with({ [name]: undefined, [camelCase(name)]: given.get(name) }),
    given,
  );
  const written = body.get('generationConfig');
  if (!isObject(written)) return body;
  const config = inCamelCase(written);
  const thinkingConfig = isObject(config.thinkingConfig)
    ? inCamelCase(config.thinkingConfig)
    : config.thinkingConfig;
  if (config === written && thinkingConfig === written.thinkingConfig) return body;
  return body.with({ generationConfig: { ...config, thinkingConfig } });
}

export const configIn = (body: Body): JsonObject => objectOr(normalised(body).get('generationConfig'));

export const thinkingIn = (body: Body): JsonObject => objectOr(configIn(body).thinkingConfig);

/** Sets members of `generationConfig`. `undefined` drops one. */
export function withConfig(body: Body, edits: JsonObject): Body {
  const config = configIn(body);
  if (Object.entries(edits).every(([name, value]) => config[name] === value)) return body;
  return normalised(body).with({ generationConfig: { ...config, ...edits } });
}

/** The members of `generationConfig` that a repair may change, by their names in chat. */
export const SETTINGS: Readonly<Record<string, string>> = {
  max_tokens: 'maxOutputTokens',
  temperature: 'temperature',
  top_p: 'topP',
  top_k: 'topK',
  seed: 'seed',
  presence_penalty: 'presencePenalty',
  frequency_penalty: 'frequencyPenalty',
};

export const nestedSettings: NestedSettings = {
  read(body) {
    const config = configIn(body);
    return Object.fromEntries(
      Object.entries(SETTINGS).flatMap(([name, member]) =>
        member in config ? [[name, config[member]]] : [],
      ),
    );
  },
  write: (body, edits) =>
    Object.entries(edits).reduce((edited, [name, value]) => {
      const member = SETTINGS[name];
      return member ? withConfig(edited, { [member]: value }) : edited.with({ [name]: value });
    }, body),
};

export const asksForText = (modalities: unknown): boolean =>
  [modalities ?? []].flat().every((kind) => /^text$/i.test(String(kind)));

export const isCall = (part: JsonObject): boolean => Boolean(part.functionCall);

/** Edits the parts of each of the model's contents, which it is given in camelCase. A content that is emptied goes. */
export function editModelParts(body: Body, edit: (parts: JsonObject[]) => JsonObject[]): Body {
  let isChanged = false;
  const contents = listOf(body.get('contents')).flatMap((content) => {
    if (!isObject(content) || content.role !== 'model') return [content];
    const given = listOf(content.parts).map(inCamelCase);
    const parts = edit(given);
    if (parts.length === given.length && parts.every((part, at) => part === given[at])) return [content];
    isChanged = true;
    return parts.length > 0 ? [{ ...content, parts }] : [];
  });
  return isChanged ? body.with({ contents }) : body;
}

export const signedWith = (part: JsonObject, thoughtSignature: string | undefined): JsonObject =>
  part.thoughtSignature === thoughtSignature ? part : { ...part, thoughtSignature };
