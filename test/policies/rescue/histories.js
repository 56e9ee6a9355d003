// Histories to compress, and the rules that a strict provider holds one to.

export const system = { role: 'system', content: 'You keep the books.' };
export const user = (content) => ({ role: 'user', content });
export const assistant = (content) => ({ role: 'assistant', content });
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

export const ledger = (n, rows = 20) =>
  times(rows, (row) => `Entry ${row} of ledger ${n} balances as expected.`).join(' ');

export const step = (n, content = ledger(n)) => [
  {
    role: 'assistant',
    content: null,
    tool_calls: [{ id: `call_${n}`, type: 'function', function: { name: 'open', arguments: `{"n":${n}}` } }],
  },
  { role: 'tool', tool_call_id: `call_${n}`, content },
];

export const turn = (n) => [user(`Check ledger ${n}.`), ...step(n), assistant(`Ledger ${n} balances.`)];
export const conversation = (turns) => [system, ...times(turns, turn).flat(), user('Is all well?')];

/** What a strict provider would refuse these messages for, if anything. */
export function flawIn(messages) {
  let waiting = [];
  let last;
  for (const { role, content, tool_calls: calls, tool_call_id: id } of messages) {
    if (!content?.length && !calls) return 'an empty message';
    if (typeof content === 'string' && !content.isWellFormed()) return 'half a character';
    if (role === 'system' || role === 'developer') {
      if (last) return 'an instruction in mid-history';
      continue;
    }
    if (role === 'tool' ? waiting.shift() !== id : waiting.length > 0) return 'a broken tool pair';
    const usersTurn = last === undefined || last === 'assistant';
    if (role !== 'tool' && usersTurn !== (role === 'user')) return `${role} after ${last}`;
    if (calls) waiting = calls.map((call) => call.id);
    last = role;
  }
  return waiting.length > 0 ? 'a call with no result' : undefined;
}
