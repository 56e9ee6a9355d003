// The task that every client is given, and the scripted model that does it: tool calls, and then an answer.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../support/process.js';

export const OPENING = 'I will stamp the ticket first, and then read out its receipt.';
const RECEIPT = /receipt-\w+-[\da-f-]{36}/g;
/** How Claude Code and Codex ask for the summary that replaces a history. */
const COMPACTING = /create a detailed summary|CONTEXT CHECKPOINT COMPACTION/;

export const commandFor = (ticket) => `sh stamp.sh ${ticket}`;

/** The arguments for each client's way to run the script. */
const TOOLS = {
  stamp: (ticket) => ({ ticket }),
  Bash: (ticket) => ({ command: commandFor(ticket), description: 'Stamp the ticket' }),
  terminal: (ticket) => ({ command: commandFor(ticket) }),
  run_shell_command: (ticket) => ({ command: commandFor(ticket), description: 'Stamp the ticket' }),
  exec_command: (ticket) => ({ cmd: commandFor(ticket), login: false }),
};

function stampWith(tools, ticket) {
  const name = tools.find((tool) => tool in TOOLS);
  return name && { name, args: TOOLS[name](ticket) };
}

const answerWith = (receipts) =>
  `The ticket is stamped, and the ferry leaves at nine.\n\n- Café: open\n- Deck: "B"\n\nKeep ${receipts.join(' and ')} until you land.`;

/**
 * Puts the tool's script in a new folder. Only a run of it can tell the model a receipt. Each of the `rounds` is
 * the tickets that the model stamps in one turn, and `callFor(tools, ticket)` is how it does so. Each run prints
 * `noise` lines besides, of about 17 tokens each.
 */
export function setTask({ rounds = [['ferry']], callFor = stampWith, noise = 0 } = {}) {
  const folder = scratchFolder();
  const secret = randomUUID();
  const stamps = join(folder, 'stamps.txt');
  const tickets = rounds.flat();
  const lines = Array.from(
    { length: noise },
    (_, at) => `echo "The $1 is at gate ${at}, where nothing of note has happened today."\n`,
  );
  writeFileSync(stamps, '');
  writeFileSync(
    join(folder, 'stamp.sh'),
    `echo "$1" >> stamps.txt\n${lines.join('')}echo "receipt-$1-${secret}"\n`,
  );
  return {
    folder,
    prompt: `Stamp these tickets, and tell me the receipts: ${tickets.join(', ')}.`,
    model: (conversation) => replyTo(conversation, rounds, callFor),
    /** What a client that did the task leaves behind. */
    done: {
      code: 0,
      stdout: answerWith(tickets.map((ticket) => `receipt-${ticket}-${secret}`)),
      stamped: tickets.toSorted(),
    },
    stamped: () => readFileSync(stamps, 'utf8').split('\n').filter(Boolean).sort(),
  };
}

/**
 * The model's `{ text, calls }`, given the names of its `tools` and the `turns` so far, each
 * `{ role, text }` with the role `user`, `assistant` or `tool`.
 */
function replyTo({ tools, turns }, rounds, callFor) {
  const seen = turns.flatMap(({ text }) => text.match(RECEIPT) ?? []);
  const receiptOf = (ticket) => seen.find((receipt) => receipt.startsWith(`receipt-${ticket}-`));
  const resultAt = turns.findLastIndex(({ role }) => role === 'tool');
  const since = turns.slice(resultAt + 1);
  if (since.some(({ text }) => COMPACTING.test(text)))
    return { text: `<summary>The receipts so far: ${seen}.</summary>`, isSummary: true };
  if (resultAt >= 0 && !turns[resultAt].text.match(RECEIPT))
    return { text: `The tool failed: ${turns[resultAt].text}` };

  const due = rounds
    .map((round) => round.filter((ticket) => !receiptOf(ticket)))
    .find(({ length }) => length);
  if (!due) return { text: restOf(answerWith(rounds.flat().map(receiptOf)), since) };
  const calls = due.map((ticket) => callFor(tools, ticket));
  return calls[0] ? { text: restOf(OPENING, since), calls } : { text: `I know none of these: ${tools}` };
}

/** Goes on from the end of half a reply if that is quoted to it, and otherwise starts over. */
function restOf(whole, turns) {
  const said = turns.flatMap(({ role, text }) => (role === 'assistant' ? text : [])).join('');
  if (!said || !whole.startsWith(said)) return whole;
  const request = turns.at(-1).text.trimEnd();
  const quoteAt = [...said].findIndex((_, at) => request.endsWith(`\n\n${said.slice(at).trimEnd()}`));
  return whole.slice(Math.max(0, quoteAt)).trimStart();
}
