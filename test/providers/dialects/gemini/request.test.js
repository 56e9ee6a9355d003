import { describe, expect, it } from 'vitest';
import {
  call,
  calling,
  FLASH,
  file,
  image,
  lacks,
  OLD,
  PDF,
  PNG,
  result,
  STAND_IN,
  schemaFormat,
  send,
  toolTurn,
  user,
  WEATHER,
  workedRound,
} from './support.js';

describe('a request', () => {
  it.each([
    ['models/a', {}, '/v1beta/models/a:generateContent'],
    ['a', { stream: true }, '/v1beta/models/a:streamGenerateContent?alt=sse'],
    ['../files?x#', {}, '/v1beta/models/..%2Ffiles%3Fx%23:generateContent'],
  ])('to %s with %j goes to %s', (to, request, path) => {
    expect(send(to, request)).toMatchObject({ path, headers: { 'x-goog-api-key': 'secret' } });
  });

  it('carries the system prompt, media, tools and settings', () => {
    const content = [image('https://example.com/a.webp?s=1'), file(`data:application/pdf;base64,${PDF}`)];
    const messages = [
      { role: 'system', content: 'Be brief' },
      user(content),
      calling(call('a'), call('b')),
      result('b', 'B'),
      result('a', 'A'),
    ];
    const tool_choice = { type: 'function', function: { name: 'weather' } };
    expect(
      send(FLASH, {
        messages,
        tools: [WEATHER],
        tool_choice,
        stop: ['END'],
        max_tokens: 9,
        temperature: 0,
        presence_penalty: 1,
      }).json,
    ).toEqual({
      systemInstruction: { parts: [{ text: 'Be brief' }] },
      contents: [
        {
          role: 'user',
          parts: [
            { fileData: { mimeType: 'image/webp', fileUri: 'https://example.com/a.webp?s=1' } },
            { inlineData: { mimeType: 'application/pdf', data: PDF } },
          ],
        },
        {
          role: 'model',
          parts: [
            { functionCall: { id: 'a', name: 'weather', args: {} }, thoughtSignature: STAND_IN },
            { functionCall: { id: 'b', name: 'weather', args: {} } },
          ],
        },
        {
          role: 'user',
          parts: [
            { functionResponse: { id: 'a', name: 'weather', response: { output: 'A' } } },
            { functionResponse: { id: 'b', name: 'weather', response: { output: 'B' } } },
          ],
        },
      ],
      tools: [
        { functionDeclarations: [{ name: 'weather', parametersJsonSchema: WEATHER.function.parameters }] },
      ],
      toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['weather'] } },
      generationConfig: { maxOutputTokens: 9, stopSequences: ['END'], temperature: 0 },
    });
  });

  it('offers only the allowed tools', () => {
    const other = { type: 'function', function: { name: 'other' } };
    const tool_choice = { type: 'allowed_tools', allowed_tools: { mode: 'required', tools: [other] } };
    expect(send(FLASH, { tools: [WEATHER, other], tool_choice }).json).toMatchObject({
      tools: [{ functionDeclarations: [{ name: 'other' }] }],
      toolConfig: { functionCallingConfig: { mode: 'ANY' } },
    });
  });

  it('has const turned into enum, but not a property of that name', () => {
    const response_format = schemaFormat({ type: 'object', properties: { const: { const: 'a' } } });
    expect(send(FLASH, { response_format }).json.generationConfig).toEqual({
      responseMimeType: 'application/json',
      responseJsonSchema: { type: 'object', properties: { const: { enum: ['a'] } } },
    });
  });

  it.each([
    [FLASH, 'medium', { includeThoughts: true, thinkingLevel: 'MEDIUM' }],
    ['gemini-3-pro-preview', 'none', { thinkingLevel: 'LOW' }],
    [FLASH, 'none', { thinkingLevel: 'MINIMAL' }],
    ['gemini-3.7-flash', 'none', { thinkingLevel: 'LOW' }],
    ['gemini-flash-latest', 'minimal', { includeThoughts: true, thinkingLevel: 'LOW' }],
    ['gemini-3.8-flash-lite', 'none', { thinkingLevel: 'MINIMAL' }],
    [OLD, 'none', { thinkingBudget: 0 }],
    ['gemini-2.0-flash', 'high', undefined],
  ])('to %s with effort %s thinks as that model can', (to, reasoning_effort, expected) => {
    expect(send(to, { reasoning_effort }).json.generationConfig.thinkingConfig).toEqual(expected);
  });

  it('to Gemma has its system prompt in the first turn', () => {
    const { json } = send('gemma-3-27b-it', {
      messages: [{ role: 'system', content: 'A' }, user('B')],
    });
    expect(json).toEqual({
      contents: [{ role: 'user', parts: [{ text: 'A' }, { text: 'B' }] }],
      generationConfig: {},
    });
  });

  it("has a tool's image inside its response from Gemini 3 on, and after it before", () => {
    const messages = toolTurn('a').with(2, result('a', [image(`data:image/png;base64,${PNG}`)]));
    const media = { inlineData: { mimeType: 'image/png', data: PNG } };
    expect(send(FLASH, { messages }).json.contents[2].parts[0].functionResponse.parts).toEqual([media]);
    expect(send(OLD, { messages }).json.contents[2].parts[1]).toEqual(media);
  });

  it.each([
    [OLD, { tools: [WEATHER], response_format: { type: 'json_object' } }, 'JSON output together with tools'],
    [FLASH, { tools: [WEATHER], response_format: { type: 'json_object' } }, undefined],
    [FLASH, { stop: [...'abcdef'] }, 'over 5 stop sequences'],
    [FLASH, { tools: [{ type: 'function', function: { name: '3d' } }] }, 'a tool named "3d"'],
    ['gemma-3-27b-it', { tools: [WEATHER] }, 'tools'],
  ])('to %s with %j lacks %s', (to, request, expected) => {
    expect(lacks(to, request)).toBe(expected);
  });
});

describe('after a refusal', () => {
  const configOf = (body) => JSON.parse(body.bytes()).generationConfig;

  it('of the least thinking, a little is asked for', () => {
    const refusal = 'Thinking level is not supported for this model.';
    const low = workedRound(send(FLASH, { reasoning_effort: 'none' }).body, refusal);
    expect(configOf(low)).toEqual({ thinkingConfig: { thinkingLevel: 'LOW' } });
    expect(workedRound(low, refusal)).toBeUndefined();
    expect(workedRound(send(FLASH).body, refusal)).toBeUndefined();
  });
});
