import type { Content as GeminiContent, Part as GeminiPart } from '@google/genai';
import {
  GO_ON,
  type Media,
  mapInSteps,
  type Steps,
  textIn,
  textPart,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import {
  type AssistantTurn,
  type Content,
  type PairedCall,
  type StrictTurn,
  type UserTurn,
  userTurn,
} from '../../common/conversation.js';
import { UNSIGNED } from '../../common/signatures.js';
import type { Model } from './models.js';
import { signatureName } from './signatures.js';

type SessionData = UpstreamRequest['sessionData'];

const MEDIA_TYPE = /^(?:image\/(?:png|jpeg|webp|heic|heif)$|application\/pdf$|audio\/|video\/|text\/)/;
const RESULT_MEDIA_TYPE = /^(?:image\/(?:png|jpeg|webp)|application\/pdf)$/;

export function takesMedia({ type, url }: Media, model: Model, storageScheme?: string): boolean {
  if (!MEDIA_TYPE.test(type)) return false;
  if (!url || (storageScheme && url.startsWith(storageScheme))) return true;
  return model.takesLinks && /^https:/i.test(url);
}

export function contentsOf(
  turns: StrictTurn[],
  model: Model,
  sessionData: SessionData,
): Steps<GeminiContent[]> {
  const ended = turns.at(-1)?.role === 'user' ? turns : [...turns, userTurn(textPart(GO_ON))];
  return mapInSteps(ended, (turn) =>
    turn.role === 'user'
      ? { role: 'user', parts: userParts(turn, model) }
      : { role: 'model', parts: modelParts(turn, model, sessionData) },
  );
}

export function partOf(part: Content): GeminiPart {
  if (part.kind === 'text') return { text: part.text };
  const { type: mimeType, url, data } = part;
  return url === undefined ? { inlineData: { mimeType, data } } : { fileData: { mimeType, fileUri: url } };
}

/** Media that cannot go inside a tool's response follows the responses. */
function userParts({ answers, parts }: UserTurn, model: Model): GeminiPart[] {
  const fitsInside = (part: Content) =>
    part.kind === 'media' && model.takesMediaInResults && !part.url && RESULT_MEDIA_TYPE.test(part.type);
  const responses = answers.map((call) => responsePart(call, call.result.parts.filter(fitsInside)));
  const beside = answers.flatMap(({ result }) =>
    result.parts.filter((part) => part.kind === 'media' && !fitsInside(part)),
  );
  return [...responses, ...[...beside, ...parts].map(partOf)];
}

/** The result stays text even when it is JSON: Gemini gives keys such as `error` and `$ref` meanings of its own. */
function responsePart({ id, name, result }: PairedCall, media: Content[]): GeminiPart {
  const response = { [result.isError ? 'error' : 'output']: textIn(result.parts, '\n') };
  const parts = media.length > 0 ? media.map((part) => ({ inlineData: partOf(part).inlineData })) : undefined;
  return { functionResponse: { id, name, response, parts } };
}

/**
 * Gemini takes no reasoning text back. A signature goes on the next call, since a client may put text between
 * the two.
 */
function modelParts({ parts }: AssistantTurn, model: Model, sessionData: SessionData): GeminiPart[] {
  const texts: GeminiPart[] = [];
  const calls: GeminiPart[] = [];
  const signatures: string[] = [];
  for (const part of parts) {
    if (part.kind === 'text') texts.push(partOf(part));
    else if (part.kind === 'tool-call') {
      const standIn = calls.length === 0 && model.needsSignatures ? UNSIGNED : undefined;
      calls.push({
        functionCall: { id: part.id, name: part.name, args: part.args as object as Record<string, unknown> },
        thoughtSignature: signatures.shift() ?? sessionData.get(signatureName(part.givenId)) ?? standIn,
      });
    } else if (part.signature?.dialect === 'gemini') signatures.push(part.signature.value);
  }
  return [...texts, ...calls];
}
