import type {
  Amend,
  AnswerSoFar,
  Attempt,
  Continue,
  EventOf,
  Finish,
  Frame,
  Plan,
} from '../../core/index.js';
import type { Running, Sink } from '../sink.js';
import { AnswerBuilder, type Flaw } from './builder.js';
import { JsonOutput, type Output, StreamOutput } from './output.js';

/** Takes the committed attempts' frames to the caller: straight there, or through a builder if a rescue may edit them. */
export class Delivery {
  /** The answer between legs, where the plan keeps it. */
  answer: AnswerSoFar | undefined;
  /** A whole reply that was failed, and that the caller has had nothing of. */
  setAside: { readonly attempt: Attempt; readonly frames: readonly Frame[] } | undefined;
  /** Set once an answer with something in it, and no flaw, has been delivered. */
  finish: Finish | undefined;
  private output: Output | undefined;
  private builder: AnswerBuilder | undefined;
  private next: Continue['mode'] | undefined;
  private ending: EventOf<'finish'> | undefined;
  private hasAnswer = false;
  /** What was wrong with the leg that is ending, and whether the caller has had any leg's flaw. */
  private flaw: Flaw | undefined;
  private isFlawed = false;
  /** The attempts whose usage the caller is told. */
  private legs: readonly Attempt[] = [];

  constructor(
    private readonly request: Running & { readonly plan: Plan },
    private readonly sink: Sink,
  ) {}

  get sentToClient(): boolean {
    return this.output?.hasSent ?? false;
  }

  canExtend(): boolean {
    return this.builder !== undefined && !this.ending && this.sentToClient && this.builder.isExtensible;
  }

  /** The bytes of the answer that it keeps. */
  get held(): number {
    return this.builder?.held ?? 0;
  }

  /** Says how the next leg relates to this one. */
  expect({ mode }: Continue): void {
    this.next = mode;
  }

  /** An attempt has committed. */
  begin(attempt: Attempt, frames: readonly Frame[]): void {
    const { request, sink, next } = this;
    const { call, plan } = request;
    if (this.builder && next && (this.sentToClient || next === 'append')) {
      this.builder.extend(next);
    } else {
      this.output = call.stream ? new StreamOutput(request, sink) : new JsonOutput(request, sink);
      this.builder = plan.keepsAnswer ? new AnswerBuilder(this.output, plan, call.stream) : undefined;
      if (next) this.builder?.markEdited();
    }
    this.legs = next ? [...this.legs, attempt] : [attempt];
    this.answer = this.ending = this.setAside = undefined;
    for (const frame of frames) this.add(frame);
  }

  add(frame: Frame): void {
    for (const event of frame.events) if (event.kind === 'finish') this.ending = event;
    (this.builder ?? this.output)?.add(frame);
  }

  setHead(status: number, headers: string[]): void {
    this.sink.setHead?.(status, headers);
  }

  flush(): boolean {
    return this.output?.flush() ?? true;
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  /** The committed attempt has ended, whole or not. */
  endLeg(isWhole: boolean, hasAnswer: boolean): void {
    this.hasAnswer ||= isWhole && hasAnswer;
    if (!isWhole) this.ending = undefined;
    this.builder?.endLeg(isWhole);
    if (this.flaw) this.builder?.disown(this.flaw);
    this.flaw = undefined;
    this.answer = this.builder?.soFar(this.ending);
    if (!isWhole || this.builder) this.flush();
  }

  /** The committed attempt is about to fail for what its model said. */
  noteFlaw(flaw: Flaw): void {
    if (!this.sentToClient) return;
    this.flaw = flaw;
    this.isFlawed = true;
  }

  putAside(attempt: Attempt, frames: readonly Frame[]): void {
    if (attempt.leg === 0) this.setAside = { attempt, frames };
  }

  /** The answer came whole, and has been failed all the same. */
  reject(attempt: Attempt): void {
    if (!this.sentToClient && this.builder) this.putAside(attempt, this.builder.frames);
    this.endLeg(false, false);
  }

  amend(amendment: Amend): void {
    const { toolCalls, finish } = amendment;
    const reason = finish ?? (toolCalls?.length ? 'tool_calls' : undefined);
    this.builder?.amend(amendment);
    if (reason && reason !== this.ending?.reason) this.ending = { kind: 'finish', reason };
  }

  deliver(json: string | undefined): void {
    const { output, ending, legs } = this;
    if (json !== undefined) {
      this.finish = 'stop';
      return this.sink.answer({ events: [{ kind: 'finish', reason: 'stop' }], bytes: Buffer.from(json) });
    }
    if (!output || !ending) throw new TypeError('There is no answer to deliver.');
    this.finish = this.hasAnswer && !this.isFlawed ? ending.reason : undefined;
    this.builder?.end();
    output.end(ending, legs);
  }
}
