import { EventEmitter, once } from 'node:events';
import { pino } from 'pino';
import { textOf } from '../../../providers/dialects/chat/fields.js';
import { resolveConfig } from '../../config/index.js';
import { dataOf, type Fact, parseJson, type Report } from '../../core/index.js';
import { ProxyHost } from '../../proxy.js';
import { SimulatedProvider } from './provider.js';

export const REQUEST = { model: 'chat', messages: [{ role: 'user', content: 'Hello' }] };

/** One of the demo's requests, as its caller and the proxy each saw it. */
export interface Take {
  readonly number: number;
  readonly text: string;
  /** The caller got a finish reason and no error. */
  readonly isWhole: boolean;
  readonly report: Report;
  /** What the proxy learned meanwhile. */
  readonly facts: readonly Fact[];
}

/** The real proxy, before two simulated providers. */
export class Stage {
  readonly primary = new SimulatedProvider('sim-primary', 2);
  readonly backup = new SimulatedProvider('sim-backup', 1);
  readonly takes: Take[] = [];
  proxy!: ProxyHost;
  private readonly events = new EventEmitter();

  async open(allowAnonymous: boolean | undefined): Promise<void> {
    const providers = await Promise.all(
      [this.primary, this.backup].map(async (provider) => [
        provider.name,
        { type: 'openai', base_url: await provider.listen(), keys: provider.keys, endpoints: ['chat'] },
      ]),
    );
    // Shorter waits than the defaults, so that an outage and its end fit in a few seconds.
    const route = {
      targets: providers.map(([name]) => `${name}/simulated`),
      retry: { attempts: 2 },
      breaker: { failures: 3, cooldown: '2s' },
      resume: true,
    };
    const input = {
      providers: Object.fromEntries(providers),
      routes: { chat: route, '*': route },
      drain: '1s',
    };
    // No environment: no real key is read, and HTTP_PROXY does not divert the loopback calls.
    this.proxy = await ProxyHost.start(resolveConfig(input, { env: {} }), {
      env: {},
      log: pino({ enabled: false }),
      allowAnonymous,
      observer: {
        // By name, since the viewer may be calling too.
        requestEnded: (report) => this.events.emit(`ended ${report.call.headers['x-request-id']}`, report),
      },
    });
    this.proxy.state.onFact((fact) => this.events.emit('fact', fact));
  }

  /** Calls the proxy as any client would. */
  async request(url: string, stream: boolean): Promise<Take> {
    const number = this.takes.length + 1;
    const id = `demo-${number}`;
    const facts: Fact[] = [];
    const note = (fact: Fact) => facts.push(fact);
    this.events.on('fact', note);
    const reported = once(this.events, `ended ${id}`);
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-request-id': id },
      body: JSON.stringify({ ...REQUEST, stream }),
    });
    const answer = answerIn(await response.text(), stream);
    const [report] = await reported;
    this.events.off('fact', note);
    const take = { number, ...answer, report, facts };
    this.takes.push(take);
    return take;
  }
}

/** A JSON reply, or one event of a stream. */
interface Reply {
  choices?: {
    message?: { content?: unknown };
    delta?: { content?: unknown };
    finish_reason: string | null;
  }[];
  error?: unknown;
}

function answerIn(body: string, stream: boolean): Pick<Take, 'text' | 'isWhole'> {
  const texts = stream ? body.split('\n\n').map((event) => dataOf(event) ?? '') : [body];
  const replies = texts.flatMap((text) => parseJson(text) ?? []) as Reply[];
  const choices = replies.flatMap(({ choices }) => choices ?? []);
  return {
    text: choices.map(({ message, delta }) => textOf((message ?? delta)?.content)).join(''),
    isWhole: !replies.some(({ error }) => error) && choices.at(-1)?.finish_reason === 'stop',
  };
}
