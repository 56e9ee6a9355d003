// The task that every client is given, and the scripted model that does it: one tool call, and then an answer.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const TICKET = 'ferry-ticket-1042';
export const PROMPT = `Stamp ${TICKET}, and tell me the receipt.`;
export const OPENING = 'I will stamp the ticket first, and then read out its receipt.';

const COMMAND = `sh stamp.sh ${TICKET}`;
const RECEIPT = /receipt-[\da-f-]{36}/;

/** The arguments for each client's way to run the script. */
const TOOLS = {
  stamp: { ticket: TICKET },
  Bash: { command: COMMAND, description: 'Stamp the ticket' },
  exec_command: { cmd: COMMAND, login: false },
};

const answerWith = (receipt) =>
  `The ticket is stamped, and the ferry leaves at nine.\n\n- Café: open\n- Deck: "B"\n\nKeep ${receipt} until you land.`;

/** Puts the tool's script in a folder. Only a run of it can tell the model the receipt. */
export function setTask(folder) {
  const receipt = `receipt-${randomUUID()}`;
  const stamps = join(folder, 'stamps.txt');
  writeFileSync(stamps, '');
  writeFileSync(join(folder, 'stamp.sh'), `echo "$1" >> stamps.txt\necho ${receipt}\n`);
  return {
    answer: answerWith(receipt),
    stamped: () => readFileSync(stamps, 'utf8').split('\n').filter(Boolean),
  };
}

/**
 * The model's `{ text, call }`, given the names of its `tools` and the `turns` so far, each
 * `{ role, text }` with the role `user`, `assistant` or `tool`.
 */
export function replyTo({ tools, turns }) {
  const resultAt = turns.findLastIndex(({ role }) => role === 'tool');
  const since = turns.slice(resultAt + 1);
  if (resultAt >= 0) {
    const { text } = turns[resultAt];
    const [receipt] = text.match(RECEIPT) ?? [];
    return { text: receipt ? restOf(answerWith(receipt), since) : `The tool failed: ${text}` };
  }
  const name = tools.find((tool) => tool in TOOLS);
  if (!name) return { text: `I know none of these tools: ${tools}` };
  return { text: restOf(OPENING, since), call: { name, args: TOOLS[name] } };
}

/** Goes on from half a reply, and first copies the end that is quoted to it. As a real model, never from a space. */
function restOf(whole, turns) {
  const said = turns.flatMap(({ role, text }) => (role === 'assistant' ? text : [])).join('');
  if (!said || !whole.startsWith(said)) return whole;
  const request = turns.at(-1).text.trimEnd();
  const quoteAt = [...said].findIndex((_, at) => request.endsWith(`\n\n${said.slice(at).trimEnd()}`));
  return whole.slice(quoteAt < 0 ? said.length : quoteAt).trimStart();
}
