import {
  asksForCompaction,
  summaryPart,
  summaryRequest,
} from '../../providers/dialects/responses/caller/compaction.js';
import { endpointNamed } from '../../providers/index.js';
import {
  Answer,
  type Call,
  type EndedRequest,
  type ErrorResponse,
  eventsOf,
  type Frame,
  outcomeOf,
  type Route,
  reportOf,
  splitThoughts,
  textIn,
} from '../core/index.js';
import { JsonOutput, StreamOutput } from '../engine/answer/output.js';
import { errorResponseFor } from '../engine/loop.js';
import { ForwardingSink, type Running, type Serve, type Sink } from '../engine/sink.js';
import type { Feature, FeatureHost } from './feature.js';

const NO_SUMMARY: ErrorResponse = {
  status: 502,
  code: 'compaction_failed',
  message: 'The model wrote no whole summary, so the history was not compacted. Try again.',
};

/**
 * Answers a request for a compaction with a summary from its route. OpenAI's own compaction is encrypted, and would
 * tie the rest of the conversation to one account, so it is used only where the route has nowhere else to go.
 */
export function compaction(host: FeatureHost): Feature {
  async function serve(call: Call, sink: Sink, next: Serve): Promise<EndedRequest> {
    let report: EndedRequest | undefined;
    let refusal = NO_SUMMARY;
    try {
      const { endpoint } = endpointNamed('responses');
      const holder = new SummarySink(sink, call);
      report = { ...(await next({ ...call, endpoint, body: summaryRequest(call.body) }, holder)), call };
      if (report.outcome !== 'success' || holder.deliver()) return report;
    } catch (error) {
      refusal = errorResponseFor(error, host);
    }
    sink.refuse(refusal);
    const outcome = outcomeOf(refusal);
    return { ...(report ?? reportOf(call, host.clock(), outcome)), outcome, refusal };
  }

  return {
    stage: (next) => (call, sink) =>
      asksForCompaction(call) && !compactsItself(call.route) ? serve(call, sink, next) : next(call, sink),
  };
}

const compactsItself = ({ targets }: Route) =>
  targets.every(
    ({ provider, dialects, profile }) =>
      provider === targets[0]?.provider &&
      provider.keys.length === 1 &&
      provider.quirks.currentOpenAi &&
      profile.family === 'gpt' &&
      dialects.includes('responses'),
  );

/** Keeps the summary from the caller, who meanwhile gets the heartbeats and errors of its own request. */
class SummarySink extends ForwardingSink {
  private running: Running | undefined;
  private readonly reply = new Answer();

  constructor(
    private readonly caller: Sink,
    private readonly call: Call,
  ) {
    super(caller);
  }

  override follow(summarising: Running): void {
    const { call } = this;
    const own: Partial<Running> = { call, writer: this.running?.writer ?? call.endpoint.writer(call) };
    // The attempts change while the request runs, so everything else is read from it each time.
    this.running = new Proxy(summarising, {
      get(running, name: keyof Running) {
        const value = own[name] ?? running[name];
        return typeof value === 'function' ? value.bind(running) : value;
      },
    });
    super.follow(this.running);
  }

  override write({ events }: Frame): void {
    for (const event of events) this.reply.add(event);
  }

  override answer(frame: Frame): void {
    this.write(frame);
  }

  override end(): void {}

  /** Sends the summary as a compaction. False if there is no whole one, since half of it would lose history for good. */
  deliver(): boolean {
    const { running, caller } = this;
    const { parts, finish } = this.reply;
    const said = parts.filter((part) => part.kind === 'text' && !part.isRefusal);
    const summary = splitThoughts(textIn(said)).content.trim();
    if (!running || !summary || finish?.reason !== 'stop') return false;
    const output = new (this.call.stream ? StreamOutput : JsonOutput)(running, caller);
    output.add({ events: [{ kind: 'start' }, ...eventsOf(summaryPart(summary))] });
    output.end({ kind: 'finish', reason: 'stop' }, running.serving ? [running.serving] : []);
    return true;
  }
}
