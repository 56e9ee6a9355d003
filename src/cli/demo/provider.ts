import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { textOf } from '../../../providers/dialects/chat/fields.js';
import { DONE_EVENT, eventOf } from '../../core/index.js';

type ChatMessage = { role: string; content?: unknown };

const ANSWER = 'This is a simulated answer from a simulated provider. No model wrote it.';
const WORD_MS = 10;
const WORDS_BEFORE_CUT = 7;
const SLOW_MS = 3000;
const THROTTLE_S = 2;

/** A pretend OpenAI-compatible provider on loopback, which can be told to misbehave. */
export class SimulatedProvider {
  readonly keys: string[];
  throttledKey: string | undefined;
  isDown = false;
  cutsStreams = false;
  isSlow = false;
  private calls = 0;
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch(() => refuse(response, 400, 'That is not a chat request.'));
  });

  constructor(
    readonly name: string,
    keyCount: number,
  ) {
    this.keys = Array.from({ length: keyCount }, (_, index) => `simulated-${name}-key-${index + 1}`);
  }

  /** Resolves to its base URL. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  recover(): void {
    this.throttledKey = undefined;
    this.isDown = this.cutsStreams = this.isSlow = false;
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const key = this.keys.find((key) => request.headers.authorization === `Bearer ${key}`);
    if (!key) return refuse(response, 401, 'Incorrect API key.');
    const { messages, stream } = (await json(request)) as { messages: ChatMessage[]; stream?: boolean };
    if (this.isDown) return refuse(response, 503, 'The simulated provider is overloaded.');
    if (key === this.throttledKey) {
      return refuse(response.setHeader('retry-after', THROTTLE_S), 429, 'Simulated rate limit reached.');
    }

    if (this.isSlow) await sleep(SLOW_MS);
    const words = ANSWER.split(/(?<= )/);
    const head = {
      id: `${this.name}-${++this.calls}`,
      created: Math.floor(Date.now() / 1000),
      model: 'simulated',
    };
    if (stream) return this.stream(response, head, words);
    await sleep(words.length * WORD_MS);
    const message = { role: 'assistant', content: words.join('') };
    const prompt_tokens = messages.flatMap(({ content }) => textOf(content).split(' ')).length;
    send(response, 200, {
      ...head,
      object: 'chat.completion',
      choices: [{ index: 0, message, finish_reason: 'stop' }],
      usage: { prompt_tokens, completion_tokens: words.length, total_tokens: prompt_tokens + words.length },
    });
  }

  private async stream(response: ServerResponse, head: object, words: string[]): Promise<void> {
    const chunk = (delta: object, finish_reason: string | null = null) =>
      eventOf({ ...head, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(chunk({ role: 'assistant' }));
    for (const [index, content] of words.entries()) {
      await sleep(WORD_MS);
      if (this.cutsStreams && index === WORDS_BEFORE_CUT) return void response.destroy();
      response.write(chunk({ content }));
    }
    response.end(chunk({}, 'stop') + DONE_EVENT);
  }
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
}

function refuse(response: ServerResponse, status: number, message: string): void {
  send(response, status, { error: { message } });
}
