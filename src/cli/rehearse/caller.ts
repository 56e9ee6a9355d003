import { randomUUID } from 'node:crypto';
import type { Dispatcher } from 'undici';
import {
  Answer,
  type Attempt,
  type Call,
  type ConversationEndpoint,
  type EndedRequest,
  estimatedUsage,
  estimatePrompt,
  estimateText,
  type Frame,
  type Prompt,
  type Route,
  type Simplification,
  splitThoughts,
  type Target,
  textIn,
  withParams,
} from '../../core/index.js';
import type { EngineDeps } from '../../engine/deps.js';
import { serve } from '../../engine/loop.js';
import { Observers } from '../../engine/observer.js';
import { MemorySink } from '../../engine/sink.js';
import { drilled } from '../../engine/upstream/drill.js';
import { ownRequest } from '../../features/probe/smallest-request.js';
import { type Budget, usdOf } from './budget.js';
import { spell } from './dialects.js';

/** The search for a target's simplifications ends sooner than this, unless it needs very many. */
const MAX_NARROWINGS = 16;

/** Thrown when a request has ended in an error. */
export class Unanswered extends Error {
  constructor(readonly report: EndedRequest) {
    super('The request got no answer.');
  }
}

/** Thrown in place of an attempt that could cost more than is left. */
export class OverBudget extends Error {}

interface How {
  /** By default the answer is streamed, as an agent's is. */
  readonly isWhole?: boolean;
  /** The stream is cut, once, when the caller has had a text of which this is true. */
  readonly cutAt?: (text: string) => boolean;
}

/** What a caller has had of an answer. */
export class Reply extends MemorySink {
  readonly content = new Answer();
  /** When each piece of its text came. */
  readonly piecesAt: number[] = [];

  constructor(private readonly clock: () => number) {
    super();
  }

  /** Its text, without any thoughts that the model wrote inline. */
  get text(): string {
    return splitThoughts(textIn(this.content.parts)).content;
  }

  /** The attempt that ended the answer. */
  get attempt(): Attempt {
    return this.running?.serving as Attempt;
  }

  get wasCut(): boolean {
    return this.running?.attempts.some(({ failure }) => failure?.injected) ?? false;
  }

  override write(frame?: Frame): void {
    for (const event of frame?.events ?? []) {
      this.content.add(event);
      if (event.kind === 'delta' && this.content.open?.kind === 'text') this.piecesAt.push(this.clock());
    }
  }

  override answer(frame: Frame): void {
    this.write(frame);
  }
}

/** Hangs up at the first output, which is all that shows whether a request was taken. */
class Impatient extends Reply {
  override flush(): boolean {
    queueMicrotask(() => this.running?.stop());
    return true;
  }
}

/** Plays a caller of one dialect for one task, on a route that has only the target. */
export class Caller {
  readonly reports: EndedRequest[] = [];
  readonly target: Target;
  /** One conversation keeps to one key, under which its prompt is cached. */
  private readonly session = randomUUID();
  private last: { prompt: Prompt; isWhole?: boolean } | undefined;

  constructor(
    private readonly deps: EngineDeps,
    private readonly budget: Budget,
    private readonly route: Route,
    readonly endpoint: ConversationEndpoint,
  ) {
    this.target = route.targets[0] as Target;
  }

  /** Throws `Unanswered` or `OverBudget`. */
  async ask(prompt: Prompt, how: How = {}): Promise<Reply> {
    const reply = new Reply(this.deps.clock);
    const report = await this.send(prompt, how, reply);
    this.reports.push(report);
    if (report.outcome !== 'success') throw new Unanswered(report);
    this.last = { prompt, isWhole: how.isWhole };
    return reply;
  }

  /**
   * Repeats the last request until the engine has found which parts of the plain form the target needs, as it would
   * over a conversation's next turns. Undefined if the search did not end.
   */
  async simplifications(): Promise<readonly Simplification[] | undefined> {
    let serving = this.reports.at(-1)?.serving;
    for (let count = 0; serving && this.last && count < MAX_NARROWINGS; count++) {
      const { needed = [], suspects = [], untested = [] } = serving.plain?.known ?? {};
      if (suspects.length + untested.length === 0) return needed;
      try {
        ({ serving } = await this.send(this.last.prompt, this.last, new Impatient(this.deps.clock)));
      } catch (error) {
        if (error instanceof OverBudget) return undefined;
        throw error;
      }
    }
    return undefined;
  }

  private async send(prompt: Prompt, { isWhole, cutAt }: How, reply: Reply): Promise<EndedRequest> {
    const { deps, budget, target, endpoint, session } = this;
    const { body, headers } = spell(prompt, !isWhole, endpoint, target);
    const route = cutAt ? { ...this.route, resume: true } : this.route;
    const request = ownRequest({ endpoint, model: target.model, route, body }, deps.clock());
    const call = { ...request, stream: !isWhole, headers, session };
    const mostUsd = mostUsdOf(call, target);
    if (!budget.covers(mostUsd)) throw new OverBudget();

    let isOverBudget = false;
    const attemptEnded = (_call: Call, { usage, failure }: Attempt) => {
      budget.charge(target, usage);
      isOverBudget ||= failure !== undefined && !budget.covers(mostUsd);
      if (isOverBudget) reply.running?.stop();
    };
    const observers = new Observers();
    observers.all = [deps.observers, { attemptEnded }];
    const transport = cutAt ? cutting(deps, () => !reply.wasCut && cutAt(reply.text)) : deps.transport;
    const report = await serve({ ...deps, observers, transport }, call, reply);
    if (isOverBudget) throw new OverBudget();
    return report;
  }
}

/** What one attempt costs if the model writes up to its token limit, which the target's `params` may set. */
function mostUsdOf({ endpoint, body }: Call, target: Target): number {
  const limit = endpoint.summary(withParams(body, target, endpoint)).maxTokens;
  const completion = limit ?? endpoint.summary(body).maxTokens ?? 0;
  const prompt = estimatePrompt(endpoint, body) + estimateText(target.systemPrompt ?? '');
  return usdOf(target, estimatedUsage(prompt, completion));
}

function cutting({ transport, inBatch }: EngineDeps, isDue: () => boolean): EngineDeps['transport'] {
  const cut = (pool: Dispatcher) => drilled(pool, 'cut', true, isDue, inBatch) as Dispatcher;
  return {
    pool: (provider) => cut(transport.pool(provider)),
    freshPool: (provider) => cut(transport.freshPool(provider)),
  };
}
