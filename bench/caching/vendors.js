// Fakes that bill for input as the vendors do. A cost is in tokens at the full price, and a token is four characters.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const READ_PRICE = 0.1;
const CLAUDE_WRITE_PRICE = 1.25;
const MIN_CACHED_TOKENS = 1024;
const MAX_MARKS = 4;
const LOOK_BACK_BLOCKS = 20;
const OPENAI_STEP_TOKENS = 128;

/** For each block, the hash and the tokens of the prompt up to its end. */
function prefixesOf(blocks, account) {
  let prefix = { id: account, tokens: 0 };
  return blocks.map(({ cache_control, ...block }) => {
    const text = JSON.stringify(block);
    prefix = {
      id: hash('sha256', prefix.id + text),
      tokens: prefix.tokens + text.length / 4,
      isMarked: Boolean(cache_control),
    };
    return prefix;
  });
}

/** Claude writes a prefix only at a mark, and looks for one only in the blocks just before a mark. */
function byMarks(prefixes, cache) {
  const marks = prefixes.flatMap(({ isMarked }, at) => (isMarked ? at : []));
  if (marks.length > MAX_MARKS)
    throw new Error(`A maximum of ${MAX_MARKS} blocks with cache_control may be provided.`);
  const isInReach = (at) => marks.some((mark) => mark >= at && mark - at < LOOK_BACK_BLOCKS);
  const read = prefixes.findLast(({ id }, at) => cache.has(id) && isInReach(at))?.tokens ?? 0;
  const kept = marks.map((at) => prefixes[at]).filter(({ tokens }) => tokens >= MIN_CACHED_TOKENS);
  for (const { id } of kept) cache.add(id);
  const written = (kept.at(-1)?.tokens ?? 0) - read;
  return read * READ_PRICE + written * CLAUDE_WRITE_PRICE + prefixes.at(-1).tokens - read - written;
}

/** OpenAI and Gemini cache every prompt, and read the longest prefix that they have seen. */
const byPrefix = (stepTokens) => (prefixes, cache) => {
  const seen = prefixes.findLast(({ id }) => cache.has(id))?.tokens ?? 0;
  const read = seen < MIN_CACHED_TOKENS ? 0 : seen - (seen % stepTokens);
  for (const { id } of prefixes) cache.add(id);
  return read * READ_PRICE + prefixes.at(-1).tokens - read;
};

const listed = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

export const VENDORS = {
  Claude: {
    dialect: 'messages',
    provider: { type: 'anthropic' },
    basePath: '/v1',
    model: 'claude-opus-5-5',
    blocksOf: ({ tools, system, messages }) => [
      ...tools,
      ...listed(system),
      ...messages.flatMap(({ content }) => listed(content)),
    ],
    costOf: byMarks,
    reply: { type: 'message', role: 'assistant', content: listed('Done.'), stop_reason: 'end_turn' },
  },
  'GPT, in Responses': {
    dialect: 'responses',
    provider: { type: 'openai', endpoints: ['responses'] },
    basePath: '/v1',
    model: 'gpt-5.5',
    blocksOf: ({ tools, instructions, input }) => [...tools, { instructions }, ...input],
    costOf: byPrefix(OPENAI_STEP_TOKENS),
    reply: {
      object: 'response',
      status: 'completed',
      output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] }],
    },
  },
  'GPT, in chat': {
    dialect: 'chat',
    provider: { type: 'openai', endpoints: ['chat'] },
    basePath: '/v1',
    model: 'gpt-5.5',
    blocksOf: ({ tools, messages }) => [...tools, ...messages],
    costOf: byPrefix(OPENAI_STEP_TOKENS),
    reply: {
      choices: [{ index: 0, message: { role: 'assistant', content: 'Done.' }, finish_reason: 'stop' }],
    },
  },
  Gemini: {
    dialect: 'gemini',
    provider: { type: 'gemini' },
    basePath: '/v1beta',
    model: 'gemini-3.6-flash',
    blocksOf: ({ tools, systemInstruction, contents }) => [systemInstruction, ...tools, ...contents],
    costOf: byPrefix(1),
    reply: { candidates: [{ content: { role: 'model', parts: [{ text: 'Done.' }] }, finishReason: 'STOP' }] },
  },
};

/** Serves a vendor on loopback. `bill` adds up the prompts' `tokens` and their `cost`. */
export async function startVendor({ blocksOf, costOf, reply }) {
  const cache = new Set();
  const bill = { tokens: 0, cost: 0 };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const { authorization, 'x-api-key': anthropicKey, 'x-goog-api-key': googleKey } = request.headers;
    // Requests with different cache keys are taken never to reach the same machine, which is the worst case.
    const account = `${authorization ?? anthropicKey ?? googleKey} ${body.prompt_cache_key}`;
    const prefixes = prefixesOf(blocksOf(body), account);
    bill.tokens += prefixes.at(-1).tokens;
    bill.cost += costOf(prefixes, cache);
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ id: 'reply', ...reply }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, bill, stop };
}
