// A tool loop that another vendor began. Its names, schemas and ids are of the kinds that servers most often refuse.
import { randomBytes, randomUUID } from 'node:crypto';
import {
  estimateTools,
  type JsonObject,
  memberOf,
  type Prompt,
  parseJson,
  partsOf,
  type Signature,
  type Target,
  type Tool,
  type ToolCall,
  type ToolResult,
  type Turn,
  textPart,
  textTurn,
  Verbatim,
} from '../../../core/index.js';
import type { Reply } from '../caller.js';
import type { Outcome } from '../result.js';
import { numberOf, numbersIn, PASSED, promptWith, type Task, wrongAnswer } from './task.js';

/** The task takes two turns. One more is allowed for a model that looks something up again. */
const MAX_TURNS = 3;

function toolOf(name: string, description: string, fields: JsonObject): Tool {
  const schema = { type: 'object', ...fields, additionalProperties: false };
  return { name, description, schema, verbatim: () => new Verbatim(JSON.stringify(schema)), strict: false };
}

const FIND = toolOf('mcp__locker-room__find_locker_by_owner', "Gives the number of a person's locker.", {
  properties: { owner: { $ref: '#/$defs/name' }, floor: { anyOf: [{ type: 'integer' }, { type: 'null' }] } },
  required: ['owner'],
  $defs: { name: { type: 'string', pattern: '^[A-Za-z]+$' } },
});

const READ = toolOf('read_code', 'Gives the code of a locker.', {
  properties: { locker: { type: 'integer' } },
  required: ['locker'],
});

export const tools: Task = {
  ability: 'tools',
  capability: 'tools',
  usualTokens: () => [1600, 250],
  async run(caller) {
    const locker = numberOf(3);
    const code = numberOf(6);
    const resultOf = ({ id, name, text }: ToolCall): ToolResult => {
      const asked = (field: string) => String(memberOf(parseJson(text), field));
      const found = /ada/i.test(asked('owner')) ? `Ada has locker ${locker}.` : 'That person has no locker.';
      const read = asked('locker') === String(locker) ? `The code is ${code}.` : 'There is no such locker.';
      return { kind: 'tool-result', id, parts: [textPart(name === READ.name ? read : found)] };
    };
    const turns = [
      textTurn('system', 'Use the tools, and answer briefly.'),
      textTurn('user', 'Ada or Bo has a locker. Find it, read its code, and tell me the code.'),
      foreignTurn(caller.target),
    ];

    for (let count = 1; ; count++) {
      turns.push({ role: 'tool', parts: partsOf((turns.at(-1) as Turn).parts, 'tool-call').map(resultOf) });
      const prompt = promptWith([...turns], {}, [FIND, READ]);
      const reply = await caller.ask(prompt);
      const { parts } = reply.content;
      if (partsOf(parts, 'tool-call').length === 0) {
        if (numbersIn(reply.text).includes(code)) return PASSED;
        return count === 1
          ? noCall(reply, prompt)
          : wrongAnswer(reply, 'It did not get the code from the tool.');
      }
      if (count === MAX_TURNS) return wrongAnswer(reply, 'It kept calling tools, and gave no answer.');
      const named = parts.map((part) =>
        part.kind === 'tool-call' && !part.id ? { ...part, id: randomUUID() } : part,
      );
      turns.push({ role: 'assistant', parts: named });
    }
  },
};

/** A model that read fewer tokens than the tools alone have was never shown them. */
function noCall(reply: Reply, prompt: Prompt): Outcome {
  const { usage } = reply.attempt;
  const read = usage?.estimated === false && usage.prompt > 0 ? usage.prompt : Infinity;
  if (read >= estimateTools(prompt)) return wrongAnswer(reply, 'It called no tool.');
  return {
    ...wrongAnswer(reply, `It read only ${read} tokens, so its server left the tools out.`, 'provider'),
    advice: 'Give the server a chat template that has tools, or set `capabilities: { tools: false }`.',
  };
}

/** Signed reasoning and two calls at once, as a vendor other than the target's writes them. */
function foreignTurn({ dialects, profile }: Target): Turn {
  const isClaude = profile.family === 'claude';
  const mayVerify = (dialect: Signature['dialect']) =>
    dialects.includes(dialect) || (isClaude && dialect === 'messages');
  const dialect = (['messages', 'responses', 'gemini'] as const).find((name) => !mayVerify(name));
  const callFor = (owner: string): ToolCall => ({
    kind: 'tool-call',
    id: `${dialect === 'messages' ? 'toolu' : 'call'}_${randomBytes(12).toString('hex')}`,
    name: FIND.name,
    text: JSON.stringify({ owner }),
  });
  const signature = dialect && { dialect, value: randomBytes(48).toString('base64') };
  return {
    role: 'assistant',
    parts: [{ kind: 'reasoning', text: 'I will look up both.', signature }, callFor('Ada'), callFor('Bo')],
  };
}
