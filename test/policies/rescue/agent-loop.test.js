import { expect, test } from 'vitest';
import { scatter } from '../../../src/core/index.js';
import { startChain } from '../../support/proxy.js';
import { requestIn } from '../../support/rest.js';
import { answers, breaksAfter, isDown } from '../../support/upstream.js';
import { ledger, system, times, user } from './histories.js';
import { callsTool, choiceFrom, strict, tokensIn } from './providers.js';

const STEPS = 50;
const TASK = 'Open each ledger in turn, then tell me the vault word.';
const parameters = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
const tools = [{ type: 'function', function: { name: 'open', parameters } }];

const open = (n) => `${ledger(n)}${n === 2 ? ' The vault word is marzipan.' : ''} Next is ledger ${n + 1}.`;

/** A model that knows only what its prompt shows, behind a provider that fails on about one call in three. */
const unreliable = (seed) => (call, response) => {
  const { messages } = call.body;
  if (!messages.some(({ content }) => content === TASK)) return answers('What was I doing?')(call, response);
  const n = Number([...call.text.matchAll(/Next is ledger (\d+)/g)].at(-1)?.[1] ?? 0);
  const id = `${seed}${call.number}`;
  // Each reply begins with what the proxy asks it to repeat.
  const text =
    messages.at(-1).role === 'user' && call.text.includes('was cut off') ? requestIn(call).repeat : '';
  const faults = [
    isDown,
    () => response.destroy(),
    call.body.stream ? breaksAfter(`${text}Let me see. `) : isDown,
  ];
  const slips = [
    callsTool('open', `\`\`\`json\n{n: ${n},}\n\`\`\``, { id, text }),
    answers(`${text}<tool_call>{"name": "open", "arguments": {"n": ${n}}}</tool_call>`),
    callsTool('fetch', `{"n":${n}}`, { id, text }),
    callsTool('open', `{"n":"${n}"}`, { id, text }),
  ];
  const draw = Math.floor(scatter(id) * 10);
  const wasCorrected = call.text.includes('Error: ') || text !== '';
  if (draw < faults.length) return faults[draw](call, response);
  if (n === STEPS)
    return answers(text + (call.text.match(/vault word is (\w+)/)?.[1] ?? 'I forget.'))(call, response);
  const slip = wasCorrected ? undefined : slips[draw - faults.length];
  return (slip ?? callsTool('open', `{"n":${n}}`, { id, text }))(call, response);
};

test.each([false, true])(
  'a 50-step tool loop outlasts failures and its window (stream: %s)',
  async (stream) => {
    const { proxy, a, b } = await startChain(
      { a: strict(4000, unreliable('a')), b: strict(3000, unreliable('b')) },
      {
        route: {
          compression: 'extractive',
          repair_tool_calls: true,
          resume: true,
          stay_for: false,
          retry: { attempts: 4, base_delay: '2ms' },
        },
      },
    );
    const messages = [system, user(TASK)];
    const opened = [];
    let { message } = await choiceFrom(proxy, { messages, tools }, stream);
    while (message.tool_calls?.length && opened.length <= STEPS) {
      const [{ id, function: called }] = message.tool_calls;
      const { n } = JSON.parse(called.arguments);
      opened.push([called.name, n]);
      messages.push(message, { role: 'tool', tool_call_id: id, content: open(n) });
      ({ message } = await choiceFrom(proxy, { messages, tools }, stream));
    }
    expect(opened).toEqual(times(STEPS, (n) => ['open', n]));
    expect(message.content).toMatch(/marzipan$/);
    expect(tokensIn({ body: { messages } })).toBeGreaterThan(4 * 4000);
    expect(Math.min(a.calls.length - STEPS, b.calls.length)).toBeGreaterThan(0);
  },
);
