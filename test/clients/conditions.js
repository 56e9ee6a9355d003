// What befalls a task. The task has two turns: one that calls the tool, and one that answers.
const inFirstTurn = (fault) => (reply) => (reply.call ? fault : undefined);
const inSecondTurn = (fault) => (reply) => (reply.call ? undefined : fault);

/** With `resume: true`, and a fault at the primary. `turns` is how the proxy's attempts go in each turn. */
export const SURVIVED = {
  Healthy: { turns: ['primary ok', 'primary ok'] },
  'Primary down': {
    fault: () => 'down',
    turns: ['primary overloaded, backup ok', 'primary overloaded, backup ok'],
  },
  'Primary down after the tool ran': {
    fault: inSecondTurn('down'),
    turns: ['primary ok', 'primary overloaded, backup ok'],
  },
  'Cut in mid-text': {
    fault: inSecondTurn('text'),
    turns: ['primary ok', 'primary connection, backup ok by resume'],
  },
  'Cut inside a tool call': {
    fault: inFirstTurn('call'),
    turns: ['primary connection, backup ok by resume', 'primary ok'],
  },
};

/** With no resume, and a fault that lasts at both vendors, so that a client cannot save itself by asking again. */
export const FATAL = {
  'No resume: cut in mid-text': { fault: inSecondTurn('text'), toolRuns: 1 },
  'No resume: cut inside a tool call': { fault: inFirstTurn('call'), toolRuns: 0 },
};
