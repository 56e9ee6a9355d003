import type { Body, JsonObject, Part, Prompt, Turn } from '../../../../src/core/index.js';
import { asObject, asString, optional } from '../../common/checks.js';
import { Losses } from '../../common/vocabulary.js';
import { configIn, listOf, native, normalised, ownValue } from '../fields.js';
import { isPack } from '../thoughts.js';
import { readOptions } from './read-options.js';
import { PartReader } from './read-parts.js';
import { readTools } from './read-tools.js';
import { FIELDS, ROLES } from './vocabulary.js';

export function readPrompt(given: Body): Prompt {
  const body = normalised(given);
  const losses = new Losses(body, FIELDS);
  const reader = new PartReader(losses);
  const turns = [...readInstructions(body, reader), ...readContents(body, reader)];
  const { tools, toolChoice } = readTools(body, losses);
  const options = { ...readOptions(configIn(body), losses), toolChoice };
  return { turns, tools, options, ...losses.listed() };
}

function readInstructions(body: Body, reader: PartReader): Turn[] {
  const instruction = optional(asObject, body.get('systemInstruction'), 'systemInstruction');
  if (!instruction) return [];
  const parts = reader.read(instruction.parts, 'systemInstruction.parts');
  return [{ role: 'system', parts, native: native(instruction) }];
}

/** Google's SDKs keep each chunk of a streamed answer as a content of its own, so a run of the model's is one turn. */
function readContents(body: Body, reader: PartReader): Turn[] {
  const runs: { role: string; index: number; contents: JsonObject[] }[] = [];
  for (const [index, given] of listOf(body.get('contents')).entries()) {
    const content = asObject(given, `contents[${index}]`);
    const role = optional(asString, content.role, `contents[${index}].role`)?.toLowerCase() || 'user';
    const last = runs.at(-1);
    if (role === 'model' && last?.role === role) last.contents.push(content);
    else runs.push({ role, index, contents: [content] });
  }
  return runs.map(({ role, index, contents }) => {
    reader.losses.carries(ROLES, role, 'a content whose role is');
    if (role === 'model') reader.closeCalls();
    const parts = contents.flatMap((content, at) =>
      reader.read(content.parts, `contents[${index + at}].parts`),
    );
    const carried = { index, native: native({ contents }) };
    if (role === 'model') return { role: 'assistant', parts: joined(parts), ...carried };
    const hasResults = parts.some(({ kind }) => kind === 'tool-result');
    return { role: hasResults ? 'tool' : role === 'system' ? role : 'user', parts, ...carried };
  });
}

/** Joins the pieces of a streamed text. Thoughts that the caller was shown are skipped if a call's pack has them too. */
function joined(pieces: readonly Part[]): Part[] {
  const hasPack = pieces.some(
    (part) => part.kind === 'tool-call' && isPack(ownValue(part.native)?.thoughtSignature),
  );
  const parts: Part[] = [];
  for (const part of pieces) {
    const last = parts.at(-1);
    const isShownThought = part.kind === 'reasoning' && part.native !== undefined;
    if (isShownThought && hasPack) continue;
    if (part.kind === 'text' && last?.kind === 'text')
      parts[parts.length - 1] = { kind: 'text', text: last.text + part.text };
    else parts.push(part);
  }
  return parts;
}
