// An upgrade of an SDK fails here for each field, item, block or role that it adds, until a vocabulary lists it.
import { describe, expect, test } from 'vitest';
import * as chat from '../../../providers/dialects/chat/caller/vocabulary.js';
import * as gemini from '../../../providers/dialects/gemini/caller/vocabulary.js';
import * as messages from '../../../providers/dialects/messages/caller/vocabulary.js';
import * as responses from '../../../providers/dialects/responses/caller/vocabulary.js';
import { PATHS } from '../../../providers/index.js';
import { Body } from '../../../src/core/index.js';
import { sdkTypes } from '../sdk-types.js';

const both = (path, betaPath, wordsOf) => [wordsOf(sdkTypes(path), ''), wordsOf(sdkTypes(betaPath), 'Beta')];
const completions = sdkTypes('openai/resources/chat/completions/completions.d.ts');
const google = sdkTypes('@google/genai/dist/genai.d.ts');
/** The SDK's one `config` holds the request's fields, its `generationConfig`, and settings of the SDK's own. */
const googlesFields = google
  .fieldsOf('GenerateContentConfig')
  .filter((name) => !gemini.CONFIG.has(name) && !/^(?:httpOptions|abortSignal|automatic\w+)$/.test(name))
  .map((name) => (name === 'generationOutputConfig' ? 'outputConfig' : name));
const user = (content) => ({ role: 'user', content });

/**
 * A row for each caller's dialect. `sdks` gives the words of each SDK under the names of the vocabulary's lists,
 * `request` is the least request, and `unknown` has a request for each place where content of a new kind can stand.
 */
const DIALECTS = {
  chat: {
    vocabulary: chat,
    sdks: [
      {
        FIELDS: completions.fieldsOf('ChatCompletionCreateParamsBase'),
        ROLES: completions.valuesOf('role', 'ChatCompletionMessageParam'),
        PARTS: completions.valuesOf('type', 'ChatCompletionMessageParam#content'),
      },
    ],
    request: { messages: [user('Hi')] },
    unknown: [
      { messages: [user([{ type: 'novelty' }])] },
      { messages: [{ role: 'novelty', content: 'Hi' }] },
      { messages: [{ role: 'tool', tool_call_id: 'a', content: [{ type: 'novelty' }] }] },
    ],
  },
  responses: {
    vocabulary: responses,
    sdks: both(
      'openai/resources/responses/responses.d.ts',
      'openai/resources/beta/responses/responses.d.ts',
      ({ fieldsOf, valuesOf }, beta) => ({
        FIELDS: fieldsOf('ResponseCreateParamsBase'),
        ITEMS: valuesOf('type', `${beta}ResponseInputItem`),
        ROLES: valuesOf('role', `${beta}EasyInputMessage`, `${beta}ResponseOutputMessage`),
        PARTS: valuesOf(
          'type',
          `${beta}EasyInputMessage#content`,
          `${beta}ResponseOutputMessage#content`,
          `${beta}ResponseInputItem.FunctionCallOutput#output`,
          ...(beta ? ['BetaResponseInputItem.AgentMessage#content'] : []),
        ),
      }),
    ),
    request: { input: 'Hi' },
    unknown: [
      { input: [user([{ type: 'novelty' }])] },
      { input: [{ type: 'novelty', text: 'Hi' }] },
      { input: [{ role: 'novelty', content: 'Hi' }] },
      { input: [{ type: 'function_call_output', call_id: 'a', output: [{ type: 'novelty' }] }] },
    ],
  },
  messages: {
    vocabulary: messages,
    sdks: both(
      '@anthropic-ai/sdk/resources/messages/messages.d.ts',
      '@anthropic-ai/sdk/resources/beta/messages/messages.d.ts',
      ({ fieldsOf, valuesOf }, beta) => ({
        FIELDS: fieldsOf('MessageCreateParamsBase'),
        ROLES: valuesOf('role', `${beta}MessageParam`),
        BLOCKS: valuesOf('type', `${beta}MessageParam#content`, `${beta}ToolResultBlockParam#content`),
      }),
    ),
    request: { messages: [user('Hi')] },
    unknown: [
      { messages: [user([{ type: 'novelty_tool_result' }])] },
      { messages: [{ role: 'novelty', content: 'Hi' }] },
      { messages: [user([{ type: 'tool_result', tool_use_id: 'a', content: [{ type: 'novelty' }] }])] },
    ],
  },
  gemini: {
    vocabulary: gemini,
    sdks: [
      {
        FIELDS: googlesFields,
        CONFIG: google.fieldsOf('GenerationConfig'),
        TOOL_CONFIG: google.fieldsOf('ToolConfig'),
        TOOLS: google.fieldsOf('Tool'),
        DECLARATIONS: google.fieldsOf('FunctionDeclaration'),
        PARTS: google.fieldsOf('Part'),
        // The SDK types a role as a string, and names these two in its comment.
        ROLES: ['user', 'model'],
      },
    ],
    request: { contents: [{ parts: [{ text: 'Hi' }] }] },
    unknown: [
      { contents: [{ parts: [{ novelty: {} }] }] },
      { contents: [{ role: 'novelty', parts: [{ text: 'Hi' }] }] },
      { contents: [{ parts: [{ functionResponse: { name: 'a', parts: [{ novelty: {} }] } }] }] },
      { tools: [{ functionDeclarations: [{ name: 'a' }], novelty: {} }] },
    ],
  },
};

const ENDPOINTS = new Map(
  PATHS.flatMap(([, endpoint]) => (endpoint.kind === 'conversation' ? [[endpoint.name, endpoint]] : [])),
);

test("every caller's dialect has a row", () => {
  expect(Object.keys(DIALECTS).sort()).toEqual([...ENDPOINTS.keys()].sort());
});

describe.each(Object.entries(DIALECTS))('%s', (name, { vocabulary, sdks, request, unknown }) => {
  const read = (fields) => ENDPOINTS.get(name).dialect.readPrompt(Body.of({ ...request, ...fields }));

  test.each(Object.keys(vocabulary))('%s lists every word of the SDK', (list) => {
    for (const words of sdks) {
      expect(words[list].length).toBeGreaterThan(1);
      expect(words[list].filter((word) => !vocabulary[list].has(word))).toEqual([]);
    }
  });

  test('a plain request loses nothing', () => {
    expect(read({ novelty: null })).toMatchObject({ needs: [], leftOut: [] });
  });

  test('a field that is unknown, or listed as left out, is named', () => {
    const fields = [...vocabulary.FIELDS].flatMap(([field, fate]) => (fate === 'left-out' ? [field] : []));
    for (const field of [...fields, 'novelty'])
      expect(read({ [field]: 'set' })).toMatchObject({ needs: [], leftOut: [field] });
  });

  test.each(unknown)('unknown content needs its own dialect: %j', (fields) => {
    expect(read(fields).needs).toEqual([expect.stringContaining('novelty')]);
  });
});
