import {
  detected,
  isObject,
  parseJson,
  type RawError,
  Rope,
  type Usage,
  usageOf,
  type WholeVerdict,
  withoutBom,
} from '../core/index.js';
import type { Reader, Reading } from './reader.js';

const EMPTY = detected('empty_reply', 'The reply has no body.');
const NOT_JSON = detected('server_error', 'The reply is not valid JSON.');

/** Collects a reply, up to a cap. */
abstract class Collector implements Reader {
  usage: Usage | undefined;
  outputTokens = 0;
  protected readonly body = new Rope();

  constructor(
    protected readonly reading: Reading,
    private readonly cap: number,
    private readonly capName: string,
  ) {}

  get held(): number {
    return this.body.length;
  }

  data(chunk: Buffer): void {
    this.body.add(chunk);
    if (this.held <= this.cap) return;
    this.reading.fail(
      detected('server_error', `The reply is over ${this.cap} bytes (limits.${this.capName}).`),
    );
  }

  abstract end(cut?: RawError): void;
}

export class ErrorReader extends Collector {
  constructor(reading: Reading) {
    super(reading, reading.limits.maxErrorBody, 'max_error_body');
  }

  // The status says enough even where the body was cut short.
  end(): void {
    this.reading.failWith(withoutBom(this.body.joined()).toString());
  }
}

export class WholeReader extends Collector {
  constructor(reading: Reading) {
    super(reading, reading.limits.maxReply, 'max_reply');
  }

  end(cut?: RawError): void {
    const { reading } = this;
    if (cut) return reading.fail(cut);
    const bytes = withoutBom(this.body.joined());
    const { reply, verdict, usage } = judgeWhole(reading, bytes.toString());
    this.usage = usage;
    if (!verdict) return;
    this.outputTokens = verdict.outputTokens;
    reading.commit(verdict.id);
    reading.succeed(reading.translator ? Buffer.from(JSON.stringify(reply)) : bytes);
  }
}

interface Judged {
  reply?: unknown;
  usage?: Usage;
  /** Absent if the reply is no answer, and the attempt has been failed. */
  verdict?: Extract<WholeVerdict, { kind: 'whole' }>;
}

export function judgeWhole(reading: Reading, text: string): Judged {
  const parsed = parseJson(text);
  if (parsed === undefined) {
    // Half an answer holds the model's words, and those must never be classified.
    const mayBeAnAnswer = /^\s*[{[]|"choices"/.test(text) && !/"error"\s*:\s*[{"]/.test(text);
    if (text.trim() === '') reading.fail(EMPTY);
    else if (mayBeAnAnswer) reading.fail(NOT_JSON);
    else reading.failWith(text);
    return {};
  }
  const { translator, call, attempt } = reading;
  const reply = translator ? translator.whole(parsed, text) : parsed;
  const usage = isObject(reply) ? usageOf(reply.usage) : undefined;
  const verdict = call.endpoint.judgeWhole(reply, attempt.body);
  if (verdict === 'error') reading.failWith(translator ? JSON.stringify(reply) : text);
  else if (verdict.kind !== 'whole') reading.fail(verdict);
  else return { reply, usage, verdict };
  return { usage };
}
