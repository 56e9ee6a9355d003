// How many planted facts survive extractive compression, beside dropping the oldest messages.
// Usage: npm run build && node bench/facts.js [first seed]
import { compress } from '../dist/policies/rescue/compress/index.js';
import { Body, estimateMessage, estimatePrompt } from '../dist/src/core/index.js';
import { generate, KINDS } from './facts/conversations.js';

const CONVERSATIONS = 50;
const SAVINGS = [0.4, 0.6, 0.8];
const firstSeed = Number(process.argv[2] ?? 1000);

function compressedTo(body, contextWindow) {
  const call = { route: { compression: 'extractive' }, endpoint: { name: 'chat' }, headers: {}, body };
  const context = { call, body, attempts: [], children: [], state: { learned() {} }, sessionData: new Map() };
  const revision = compress.prepare(context, { id: 'bench', contextWindow }, body);
  return { ...revision.compression, messages: revision.body.messages };
}

function truncated([system, ...rest], tokens) {
  let left = tokens - estimateMessage(system);
  const lastDropped = rest.findLastIndex((message) => {
    left -= estimateMessage(message);
    return left < 0;
  });
  return [system, ...rest.slice(lastDropped + 1)];
}

const holds = (messages, { text }) => messages.some(({ content }) => content?.includes(text));
const percent = (rows, value) =>
  `${((100 * rows.reduce((sum, row) => sum + value(row), 0)) / rows.length).toFixed(1)}%`;

function measure(kind, seed, saving) {
  const { messages, facts } = generate(kind, seed);
  const body = Body.of({ messages });
  // A history shrinks to 80% of its window.
  const window = Math.floor((estimatePrompt(body) * (1 - saving)) / 0.8);
  const { before, after, messages: kept } = compressedTo(body, window);
  const newest = truncated(messages, after);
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
const huge = Body.of({ messages: [...history, { role: 'user', content: 'Well?' }] });
const began = performance.now();
compressedTo(huge, 128_000);
console.log(`20 MB into a window of 128,000 tokens: ${Math.round(performance.now() - began)} ms`);
