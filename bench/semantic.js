// Counts the semantic cache's right and wrong hits on real models, with and without its check.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { pino } from 'pino';
import { createProxy } from '../dist/src/index.js';
import { NEAR_MISSES, PARAPHRASES } from './semantic/pairs.js';

const USAGE = `Usage: node bench/semantic.js --chat URL --embeddings URL [options]

  --chat, --embeddings                Base URLs of OpenAI-compatible servers, such as http://127.0.0.1:8080/v1
  --chat-model, --embeddings-model    The models to ask for
  --timeout                           How long one check may take (default: 3s)

CHAT_API_KEY and EMBEDDINGS_API_KEY hold the servers' keys. Run \`npm run build\` first.`;
const THRESHOLDS = [0.95, 0.9, 0.85];

const text = (fallback) => ({ type: 'string', default: fallback });
const { values: flags } = parseArgs({
  options: {
    chat: text(),
    embeddings: text(),
    'chat-model': text('default'),
    'embeddings-model': text('default'),
    timeout: text('3s'),
  },
});
if (!flags.chat || !flags.embeddings) {
  console.error(USAGE);
  process.exit(2);
}

// Answers with the question, so that a reply shows whose answer it is. As the model `yes`, it approves any pair.
const standIn = createServer(async (request, response) => {
  const { model, messages } = await json(request);
  const message = { role: 'assistant', content: model === 'yes' ? 'yes' : messages.at(-1).content };
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: 'stop' }] }));
});
await once(standIn.listen(0, '127.0.0.1'), 'listening');

const server = (base_url, key) => ({ base_url, ...(key && { keys: [key] }) });
const cachedWith = (judge) => ({
  targets: ['standin/echo'],
  cache: {
    ttl: '1d',
    semantic: { route: 'embed', threshold: Math.min(...THRESHOLDS), judge, timeout: flags.timeout },
  },
});
const failures = [];
const proxy = await createProxy(
  {
    providers: {
      standin: server(`http://127.0.0.1:${standIn.address().port}/v1`),
      judge: server(flags.chat, process.env.CHAT_API_KEY),
      embedder: server(flags.embeddings, process.env.EMBEDDINGS_API_KEY),
    },
    routes: {
      embed: [{ provider: 'embedder', model: flags['embeddings-model'] }],
      judge: [{ provider: 'judge', model: flags['chat-model'] }],
      yes: ['standin/yes'],
      unchecked: cachedWith('yes'),
      checked: cachedWith('judge'),
    },
  },
  {
    log: pino({ enabled: false }),
    observer: {
      requestEnded({ children }) {
        for (const { call, outcome, refusal } of children)
          if (outcome !== 'success') failures.push(`${call.route.name}: ${refusal?.code ?? 'too slow'}`);
      },
    },
  },
);
const url = await proxy.listen({ port: 0 });

async function post(path, body) {
  const response = await fetch(`${url}/v1/${path}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

async function similarityOf(pair) {
  const [a, b] = (await post('embeddings', { model: 'embed', input: pair })).data.map(
    ({ embedding }) => embedding,
  );
  return a.reduce((sum, value, at) => sum + value * b[at], 0) / Math.hypot(...a) / Math.hypot(...b);
}

/** Whether the second question got the answer to the first. `user` keeps each pair apart from the others. */
async function isHit(model, [first, second], user) {
  const ask = (content) => post('chat/completions', { model, user, messages: [{ role: 'user', content }] });
  await ask(first);
  return (await ask(second)).choices[0].message.content === first;
}

const results = [];
for (const pair of [...PARAPHRASES, ...NEAR_MISSES]) {
  const user = `pair-${results.length}`;
  const result = {
    isParaphrase: PARAPHRASES.includes(pair),
    similarity: await similarityOf(pair),
    unchecked: await isHit('unchecked', pair, user),
    checked: await isHit('checked', pair, user),
  };
  results.push(result);
  console.error(`${result.similarity.toFixed(3)} ${result.checked ? 'hit ' : 'miss'} ${pair.join(' | ')}`);
}
await proxy.close();
standIn.close();

const WAYS = {
  'Similarity alone': () => true,
  'And the same numbers and signs': ({ unchecked }) => unchecked,
  "And the judge's yes": ({ checked }) => checked,
};
console.log(
  `| Threshold | A hit needs | Right hits, of ${PARAPHRASES.length} | Wrong hits, of ${NEAR_MISSES.length} |`,
);
console.log('|---|---|---|---|');
for (const threshold of THRESHOLDS) {
  for (const [way, passes] of Object.entries(WAYS)) {
    const hits = results.filter((result) => result.similarity >= threshold && passes(result));
    const right = hits.filter(({ isParaphrase }) => isParaphrase).length;
    console.log(`| ${threshold} | ${way} | ${right} | ${hits.length - right} |`);
  }
}
if (failures.length > 0) {
  console.error(
    `${failures.length} requests got no answer, and count as misses: ${[...new Set(failures)].join(', ')}`,
  );
  process.exitCode = 1;
}
