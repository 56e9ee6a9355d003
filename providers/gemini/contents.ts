import type { Content, Part as GeminiPart } from '@google/genai';
import type { SessionStore } from '../../src/core/index.js';
import { type Media, type Part, text } from '../common/parts.js';
import { GO_ON } from '../common/refusals.js';
import { type AssistantTurn, type Exchange, type Turn, type UserTurn, userTurn } from '../common/turns.js';
import type { Model } from './models.js';
import { recall, UNSIGNED } from './signatures.js';

const MEDIA_TYPE = /^(?:image\/(?:png|jpeg|webp|heic|heif)$|application\/pdf$|audio\/|video\/|text\/)/;
const RESULT_MEDIA_TYPE = /^(?:image\/(?:png|jpeg|webp)|application\/pdf)$/;

export function takesMedia({ type, url }: Media, model: Model): boolean {
  return MEDIA_TYPE.test(type) && (!url || (model.takesLinks && /^https:/i.test(url)));
}

export function contentsOf(turns: Turn[], model: Model, sessionData: SessionStore): Content[] {
  const ended = turns.at(-1)?.role === 'user' ? turns : [...turns, userTurn(text(GO_ON))];
  return ended.map((turn) =>
    turn.role === 'user'
      ? { role: 'user', parts: userParts(turn, model) }
      : { role: 'model', parts: modelParts(turn, model, sessionData) },
  );
}

export function partOf(part: Part): GeminiPart {
  if (part.kind === 'text') return { text: part.text };
  const { type: mimeType, url, data } = part;
  return url === undefined ? { inlineData: { mimeType, data } } : { fileData: { mimeType, fileUri: url } };
}

/** Media that cannot go inside a tool's response follows the responses. */
function userParts({ answers, parts }: UserTurn, model: Model): GeminiPart[] {
  const fitsInside = (part: Part) =>
    part.kind === 'media' && model.takesMediaInResults && !part.url && RESULT_MEDIA_TYPE.test(part.type);
  const responses = answers.map((call) => responsePart(call, call.result.filter(fitsInside)));
  const beside = answers.flatMap(({ result }) =>
    result.filter((part) => part.kind === 'media' && !fitsInside(part)),
  );
  return [...responses, ...[...beside, ...parts].map(partOf)];
}

/** The result stays text even when it is JSON: Gemini gives keys such as `error` and `$ref` meanings of its own. */
function responsePart({ id, name, result }: Exchange, media: Part[]): GeminiPart {
  const output = result.flatMap((part) => (part.kind === 'text' ? [part.text] : [])).join('\n');
  const parts = media.length > 0 ? media.map((part) => ({ inlineData: partOf(part).inlineData })) : undefined;
  return { functionResponse: { id, name, response: { output }, parts } };
}

function modelParts({ parts, calls }: AssistantTurn, model: Model, sessionData: SessionStore): GeminiPart[] {
  const callParts = calls.map((call, index): GeminiPart => {
    const known = recall(sessionData, call);
    const standIn = index === 0 && (model.needsSignatures || known) ? UNSIGNED : undefined;
    return {
      functionCall: { id: call.id, name: call.name, args: call.args as object as Record<string, unknown> },
      thoughtSignature: known && known !== UNSIGNED ? known : standIn,
    };
  });
  return [...parts.map(partOf), ...callParts];
}
