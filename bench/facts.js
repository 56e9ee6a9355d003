// How many planted facts survive extractive compression, beside dropping the oldest messages.
// Usage: npm run build && node bench/facts.js [first seed]
import { compress } from '../dist/policies/rescue/compress/index.js';
import { chatEndpoint } from '../dist/providers/dialects/chat/index.js';
import { resolveConfig } from '../dist/src/config/index.js';
import {
  ANONYMOUS,
  atOnce,
  Body,
  estimatePrompt,
  estimateTurn,
  promptOf,
  Rope,
} from '../dist/src/core/index.js';
import { RequestState } from '../dist/src/engine/request-state.js';
import { MemorySink } from '../dist/src/engine/sink.js';
import { callOf } from '../dist/src/http/call.js';
import { loadEngine } from '../dist/src/http/snapshot.js';
import { State } from '../dist/src/state/state.js';
import { generate, KINDS } from './facts/conversations.js';

const CONVERSATIONS = 50;
const SAVINGS = [0.4, 0.6, 0.8];
const firstSeed = Number(process.argv[2] ?? 1000);

const config = resolveConfig({
  providers: { none: { type: 'openai', base_url: 'http://none.invalid' } },
  routes: { chat: { targets: ['none/model'], compression: 'extractive' } },
});
const services = { state: new State(Date.now), clock: Date.now, random: Math.random };
const { deps, routing } = await loadEngine(config, services);

/** Asks the policy alone, so nothing is sent and nothing remembered. */
function compressedTo(body, contextWindow) {
  const arrival = { id: 'bench', endpoint: chatEndpoint, client: ANONYMOUS, headers: {} };
  const call = callOf(arrival, new Rope().add(body.bytes()), routing, Date.now());
  const context = new RequestState(call, new MemorySink(), deps).context();
  const revision = atOnce(
    compress.edit(context, { ...context.targets[0], profile: { window: contextWindow } }, call.body).steps,
  );
  return { ...revision.compression, messages: revision.body.get('messages') };
}

function truncated(body, tokens) {
  const [system, ...rest] = body.get('messages');
  const [first, ...sizes] = promptOf(chatEndpoint, body).turns.map(estimateTurn);
  let left = tokens - first;
  const lastDropped = sizes.findLastIndex((size) => {
    left -= size;
    return left < 0;
  });
  return [system, ...rest.slice(lastDropped + 1)];
}

const holds = (messages, { text }) => messages.some(({ content }) => content?.includes(text));
const percent = (rows, value) =>
  `${((100 * rows.reduce((sum, row) => sum + value(row), 0)) / rows.length).toFixed(1)}%`;

function measure(kind, seed, saving) {
  const { messages, facts } = generate(kind, seed);
  const body = Body.of({ model: 'chat', messages });
  // A history shrinks to 80% of its window.
  const window = Math.floor((estimatePrompt(chatEndpoint, body) * (1 - saving)) / 0.8);
  const { before, after, messages: kept } = compressedTo(body, window);
  const newest = truncated(body, after);
  const saved = 1 - after / before;
  return facts.map((fact) => ({
    ...fact,
    kind,
    saved,
    kept: holds(kept, fact),
    newest: holds(newest, fact),
  }));
}

const summary = (facts) => ({
  facts: facts.length,
  'tokens saved': percent(facts, ({ saved }) => saved),
  extractive: percent(facts, ({ kept }) => kept),
  truncation: percent(facts, ({ newest }) => newest),
});

function grouped(facts, field, suffix) {
  const values = [...new Set(facts.map((fact) => fact[field]))].sort();
  const rows = values.map((value) => [
    `${value} ${suffix}`,
    summary(facts.filter((fact) => fact[field] === value)),
  ]);
  return Object.fromEntries(rows);
}

for (const saving of SAVINGS) {
  const facts = Object.keys(KINDS).flatMap((kind, place) =>
    Array.from({ length: CONVERSATIONS }, (_, n) =>
      measure(kind, firstSeed + place * CONVERSATIONS + n, saving),
    ).flat(),
  );
  console.log(`${saving * 100}% fewer tokens`);
  console.table({
    all: summary(facts),
    ...grouped(facts, 'kind', 'conversations'),
    ...grouped(facts, 'type', 'facts'),
  });
}

const history = [];
for (let seed = 0, bytes = 0; bytes < 20e6; seed++) {
  const turns = generate('agent', seed).messages.slice(1, -1);
  history.push(...turns);
  bytes += JSON.stringify(turns).length;
}
const huge = Body.of({ model: 'chat', messages: [...history, { role: 'user', content: 'Well?' }] });
const began = performance.now();
compressedTo(huge, 128_000);
console.log(`20 MB into a window of 128,000 tokens: ${Math.round(performance.now() - began)} ms`);
