import { FinishReason, type GenerateContentResponse, type Part } from '@google/genai';
import { act, demand, nextId, pieces, type Vendor } from './fake.js';
import { check, type Params, signatureOf, VERSIONS } from './gemini-rules.js';

type Response = Pick<GenerateContentResponse, 'candidates' | 'usageMetadata' | 'responseId' | 'modelVersion'>;

const PATH = /^\/v1beta\/models\/([^/:]+):(generateContent|streamGenerateContent\?alt=sse)$/;

export const gemini: Vendor<Params> = {
  basePath: '/v1beta',
  answer({ path, headers, params }) {
    const [, model, method] = PATH.exec(path) ?? [];
    demand(model, 'Not found');
    demand(headers['x-goog-api-key'], 'API key not valid. Please pass a valid API key.');
    check(params, model);
    const response = responseOf(partsOf(params, model), model);
    return method === 'generateContent' ? { whole: response } : { events: eventsOf(response) };
  },
  error: (code, message) => ({
    error: { code, message, status: code === 400 ? 'INVALID_ARGUMENT' : 'UNAVAILABLE' },
  }),
  frame: (event) => `data: ${JSON.stringify(event)}\r\n\r\n`,
};

function partsOf({ contents, tools, generationConfig }: Params, model: string): Part[] {
  const by = (who: string) => contents.flatMap(({ role, parts = [] }) => (role === who ? parts : []));
  const results = by('user').flatMap(({ functionResponse: it }) => (it ? [String(it.response?.output)] : []));
  const { text, calls } = act(tools?.[0]?.functionDeclarations?.[0]?.name, results);
  const parts: Part[] = [];
  if (generationConfig?.thinkingConfig?.includeThoughts)
    parts.push({ text: `I have ${results.length} results.`, thought: true });
  if (text) parts.push({ text });
  for (const [index, call] of calls.entries()) {
    const functionCall = (VERSIONS[model] ?? 0) >= 3.5 ? { ...call, id: nextId('g') } : call;
    parts.push({ functionCall, thoughtSignature: index === 0 ? signatureOf({ functionCall }) : undefined });
  }
  return parts;
}

export function responseOf(
  parts: Part[],
  modelVersion = 'gemini-3.6-flash',
  finishReason = FinishReason.STOP,
): Response {
  return {
    responseId: nextId('response'),
    modelVersion,
    candidates: [{ content: { role: 'model', parts }, finishReason }],
    usageMetadata: {
      promptTokenCount: 100,
      cachedContentTokenCount: 80,
      candidatesTokenCount: 15,
      thoughtsTokenCount: 5,
      totalTokenCount: 120,
    },
  };
}

export function eventsOf(response: Response): Response[] {
  const { content, finishReason } = response.candidates?.[0] ?? {};
  const parts = (content?.parts ?? []).flatMap((part) =>
    part.text ? pieces(part.text).map((text) => ({ ...part, text })) : [part],
  );
  return [
    ...parts.map((part) => ({
      ...response,
      candidates: [{ content: { role: 'model', parts: [part] } }],
      usageMetadata: { promptTokenCount: 100 },
    })),
    { ...response, candidates: [{ content: { role: 'model', parts: [{ text: '' }] }, finishReason }] },
  ];
}
