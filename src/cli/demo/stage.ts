import { EventEmitter, once } from 'node:events';
import { pino } from 'pino';
import { resolveConfig } from '../../config/index.js';
import type { EndedRequest, Fact } from '../../core/index.js';
import { ProxyHost } from '../../proxy.js';
import type { Caller, Heard } from './callers.js';
import { SimulatedProvider } from './provider.js';

/** One of the demo's requests, as its caller and the proxy each saw it. */
export interface DemoRequest extends Heard {
  readonly number: number;
  readonly report: EndedRequest;
  /** What the proxy learned meanwhile. */
  readonly facts: readonly Fact[];
}

/** The real proxy, in front of two simulated providers. */
export class Stage {
  readonly primary = new SimulatedProvider('sim-primary', 2);
  readonly backup = new SimulatedProvider('sim-backup', 1);
  readonly results: DemoRequest[] = [];
  proxy!: ProxyHost;
  private sent = 0;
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
      // The demo cuts four streams in a row, and that must not open the breaker.
      breaker: { failures: 5, cooldown: '2s' },
      resume: true,
      // The demo sends too few requests to learn a baseline, so the threshold is set.
      slow: { first_token: '400ms' },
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
        // Reports are matched by request id, since whoever watches the demo may be sending requests too.
        requestEnded: (report) => this.events.emit(`ended ${report.call.headers['x-request-id']}`, report),
      },
    });
    this.events.setMaxListeners(0);
    this.proxy.state.onFact((fact) => this.events.emit('fact', fact));
  }

  /** Calls the proxy as any client would. */
  async request(url: string, caller: Caller, stream: boolean): Promise<DemoRequest> {
    const number = ++this.sent;
    const id = `demo-${number}`;
    const facts: Fact[] = [];
    const note = (fact: Fact) => facts.push(fact);
    this.events.on('fact', note);
    const reported = once(this.events, `ended ${id}`);
    const response = await fetch(url + caller.path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-request-id': id },
      body: JSON.stringify(caller.streamsByPath ? caller.request : { ...caller.request, stream }),
    });
    const answer = caller.read(await response.text(), stream);
    const [report] = await reported;
    this.events.off('fact', note);
    const result = { number, ...answer, report, facts };
    this.results.push(result);
    return result;
  }
}
