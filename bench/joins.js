// Cuts a real model's answers, has the model finish them through the proxy, and counts how they come out.
//
//   node bench/joins.js URL [--model NAME] [--type PRESET] [--cuts N] [--ways prefill,words,continuation,whole] [--tasks a,b]
//
// URL is the base of an OpenAI-compatible API, such as http://127.0.0.1:8080/v1. Its key, if it needs one, is read
// from BENCH_API_KEY. `--type` names the server's preset, which says how it takes a prefill. Run `npm run build` first.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';
import OpenAI from 'openai';
import { pino } from 'pino';
import { PRESETS } from '../dist/providers/presets.js';
import { createProxy } from '../dist/src/index.js';

const MAX_TOKENS = 400;

const inOrder = (pattern, items) => (text) => text.match(pattern)?.join() === items.join();
const oneOf = (names) => inOrder(new RegExp(names.join('|'), 'g'), names);
const copyOf = (passage) => ({
  question: `Repeat the following text word for word, with no other words.\n\n${passage}`,
  isRight: (text) => text.includes(passage) && text.length < passage.length * 1.5,
});

/** Each task has one right answer. */
const TASKS = {
  days: {
    question: 'Name the seven days of the week in order, starting with Monday.',
    isRight: oneOf(['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']),
  },
  tens: {
    question: 'Count by tens from 10 to 100. Give only the numbers.',
    isRight: inOrder(/\d+/g, [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]),
  },
  story: copyOf(
    'The baker opened her shop at dawn. By noon the rye was gone, and only two plain rolls were left.',
  ),
  timetable: copyOf('Train 4816 leaves platform 12 at 09:35, and a ticket costs 1375 crowns.'),
  json: copyOf('{"name": "Ingrid", "age": 41, "pets": ["cat", "parrot"], "city": "Bergen"}'),
  code: copyOf('function double(list) {\n  return list.map((value) => value * 2);\n}'),
};

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string', default: 'default' },
    type: { type: 'string', default: 'llama.cpp' },
    cuts: { type: 'string', default: '3' },
    ways: { type: 'string', default: 'prefill,words,continuation,whole' },
    tasks: { type: 'string', default: Object.keys(TASKS).join() },
  },
});

/** The route's settings for each way. The preset `openai` has no prefill, so its targets are asked in words. */
const WAYS = {
  prefill: { type: flags.type, route: { resume: true } },
  words: { type: 'openai', route: { resume: true } },
  continuation: { type: 'openai', route: { continuation: 1 }, finish: 'length' },
  whole: { type: 'openai', route: { resume: 'whole' } },
};

function usage(problem) {
  console.error(`${problem}\nUsage: node bench/joins.js URL [--model NAME] [--type PRESET] [--cuts N]`);
  process.exit(2);
}

function chosen(list, known) {
  const unknown = list.split(',').find((name) => !Object.hasOwn(known, name));
  if (unknown !== undefined) usage(`"${unknown}" is not one of ${Object.keys(known).join(', ')}.`);
  return list.split(',');
}

const [url] = positionals;
const key = process.env.BENCH_API_KEY || 'none';
const cuts = Number(flags.cuts);
if (!URL.canParse(url)) usage("Give the server's URL.");
if (!Number.isInteger(cuts) || cuts < 1) usage('--cuts takes a whole number from 1.');
const [type] = chosen(flags.type, PRESETS);
const ways = chosen(flags.ways, WAYS).filter((way) => way !== 'prefill' || PRESETS[type].quirks.prefill);

/** The pieces of a streamed answer, and its finish reason if it had one and no error. */
async function ask(baseURL, model, question) {
  const client = new OpenAI({ baseURL, apiKey: key, maxRetries: 0 });
  const messages = [{ role: 'user', content: question }];
  const answer = { pieces: [] };
  try {
    const request = { model, messages, stream: true, temperature: 0, max_tokens: MAX_TOKENS };
    for await (const { choices } of await client.chat.completions.create(request)) {
      if (choices[0]?.delta.content) answer.pieces.push(choices[0].delta.content);
      answer.finish ??= choices[0]?.finish_reason;
    }
    return answer;
  } catch (error) {
    return { pieces: answer.pieces, error };
  }
}

/** A provider that sends these pieces once, and then breaks off or gives `finish`. Later it is not found. */
async function startCutter(pieces, finish) {
  const event = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ id: 'cut', choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  let hasAnswered = false;
  const server = createServer((request, response) => {
    request.resume();
    if (hasAnswered) return response.writeHead(404).end('{"error":{"code":"model_not_found"}}');
    hasAnswered = true;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(pieces.map((content) => event({ content })).join('') + (finish ? event({}, finish) : ''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** What a caller gets when the answer is cut after these pieces. */
async function askCut({ type, route, finish }, question, pieces) {
  const cutter = await startCutter(pieces, finish);
  const providers = {
    cutter: { type: 'openai', base_url: `http://127.0.0.1:${cutter.address().port}/v1`, keys: ['none'] },
    real: { type, base_url: url, keys: [key] },
  };
  const targets = ['cutter/cut', `real/${flags.model}`];
  const proxy = await createProxy(
    { providers, routes: { bench: { targets, ...route } }, drain: '100ms' },
    { log: pino({ enabled: false }), env: {} },
  );
  try {
    return await ask(`${await proxy.listen({ port: 0 })}/v1`, 'bench', question);
  } finally {
    await proxy.close();
    cutter.close().closeAllConnections();
  }
}

const counts = Object.fromEntries(ways.map((way) => [way, { whole: 0, flagged: 0, wrong: 0 }]));
for (const name of chosen(flags.tasks, TASKS)) {
  const { question, isRight } = TASKS[name];
  const uncut = await ask(url, flags.model, question);
  if (uncut.error) usage(`The server could not answer: ${uncut.error.message}`);
  if (uncut.finish !== 'stop' || !isRight(uncut.pieces.join(''))) {
    console.log(`${name}: left out, since the model gets it wrong with no cut`);
    continue;
  }
  for (let cut = 1; cut <= cuts; cut++) {
    const sent = uncut.pieces.slice(0, Math.max(1, Math.floor((uncut.pieces.length * cut) / (cuts + 1))));
    for (const way of ways) {
      const { pieces, finish } = await askCut(WAYS[way], question, sent);
      const text = pieces.join('');
      const outcome = finish !== 'stop' ? 'flagged' : isRight(text) ? 'whole' : 'wrong';
      counts[way][outcome]++;
      if (outcome !== 'whole')
        console.log(
          `${name}, ${way}, ${outcome}: ${JSON.stringify(sent.join(''))} became ${JSON.stringify(text)}`,
        );
    }
  }
}
console.table(counts);
