// What befalls a task. Its last turn answers, and those before call the tool.
export const inCalls = (fault) => (reply) => (reply.calls.length > 0 ? fault : undefined);
export const inAnswer = (fault) => (reply) => (reply.calls.length > 0 ? undefined : fault);

/** A fault for each request that a vendor gets, in order. */
export const inTurns =
  (...faults) =>
  () =>
    faults.shift();

export const FELL_BACK = 'primary overloaded, backup ok';
export const RESUMED = 'primary connection, backup ok by resume';

/** With `resume: true`, and a fault at the primary. `turns` is how the proxy's attempts go in each turn. */
export const SURVIVED = {
  healthy: { turns: ['primary ok', 'primary ok'] },
  'primary down': { fault: () => 'down', turns: [FELL_BACK, FELL_BACK] },
  'cut in mid-text': { fault: inAnswer({ at: 'text' }), turns: ['primary ok', RESUMED] },
  'cut inside a tool call': { fault: inCalls({ at: 'call' }), turns: [RESUMED, 'primary ok'] },
  'cut inside the second of two parallel calls': {
    rounds: [['ferry', 'train']],
    fault: inCalls({ at: 'call' }),
    turns: [RESUMED, 'primary ok'],
  },
  'heartbeats before an answer and inside one': {
    route: { heartbeat: '50ms' },
    fault: ({ calls }) => ({ at: calls.length > 0 ? 'start' : 'text', silentMs: 300 }),
    turns: ['primary ok', 'primary ok'],
  },
};

/** With no resume, and a fault that lasts, so that a client cannot save itself by asking again. */
export const FATAL = {
  'cut in mid-text': { fault: inAnswer({ at: 'text' }), stamped: ['ferry'] },
  'cut inside a tool call': { fault: inCalls({ at: 'call' }), stamped: [] },
};
