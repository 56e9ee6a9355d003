// An agent's task, in no dialect's shape. It is scripted, so every vendor is asked the same whatever it answers.
export const TURNS = 40;

/** Twelve calls and their results are more blocks than Claude looks back from a cache mark. */
const WIDE_STEP = 12;

const prose = (topic, lines) =>
  Array.from(
    { length: lines },
    (_, at) => `Line ${at} of ${topic} says that shelf ${(at * 37) % 91} is full.`,
  ).join('\n');

const TOOLS = Array.from({ length: 10 }, (_, at) => ({
  name: `read_${at}`,
  description: prose(`the notes on tool ${at}`, 12),
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
}));

function stepAt(step) {
  const count = step % 10 === 9 ? WIDE_STEP : 1;
  const calls = Array.from({ length: count }, (_, at) => ({
    id: `call_${step}_${at}`,
    name: TOOLS[at % TOOLS.length].name,
    args: { path: `notes/${step}/${at}.txt` },
    result: prose(`file ${step}.${at}`, count > 1 ? 20 : 80),
  }));
  const reminder = step % 4 === 3 ? `Reminder: ${TURNS - step} steps are left.` : undefined;
  return { said: `Now for step ${step}.`, calls, reminder };
}

/** The request of a turn: the instructions, the tools, the question, and the steps taken so far. */
export const taskAt = (turn) => ({
  system: prose('the instructions', 450),
  tools: TOOLS,
  question: 'Read all the notes, and tell me which shelves are full.',
  steps: Array.from({ length: turn }, (_, step) => stepAt(step)),
});
