import {
  type Answer,
  type AnswerEvent,
  type AnswerPart,
  type AnswerWriter,
  type Call,
  compact,
  type ErrorResponse,
  type EventOf,
  estimatedUsage,
  estimatePrompt,
  type Frame,
  isObject,
  type JsonObject,
  namedEventOf,
  objectOr,
  stringify,
  type Usage,
} from '../../../../src/core/index.js';
import { portableId } from '../../common/names.js';
import { objectAt, ownValue } from '../fields.js';
import { stopOf } from '../stop-reasons.js';
import { writeUsage } from '../usage.js';
import { asksForVerdict, NOTICE, noticeAfter, VerdictWatch } from '../verdict.js';
import { errorReply } from './errors.js';
import { StreamBlocks } from './stream-blocks.js';
import { blockOf } from './write-prompt.js';

const PING = namedEventOf({ type: 'ping' });
const MESSAGE_STOP = namedEventOf({ type: 'message_stop' });

export class MessagesWriter implements AnswerWriter {
  private readonly blocks = new StreamBlocks();
  private hasStarted = false;
  private inventedIds = 0;
  private asked: { model: unknown; takesThoughts: boolean } | undefined;

  /** Set where the request asks for auto mode's verdicts. */
  private readonly verdicts: VerdictWatch | undefined;
  /** A relayed text has stopped, and the caller has not been told, since the notice may still join it. */
  private holdsStop = false;

  constructor(private readonly call: Call) {
    this.verdicts = asksForVerdict(call.body) ? new VerdictWatch(call.body) : undefined;
  }

  relay({ raw = '', json }: Frame): string {
    if (!isObject(json)) return raw;
    this.hasStarted ||= json.type === 'message_start';
    if (this.verdicts) return this.relayWatching(this.verdicts, json, raw);
    this.blocks.saw(json);
    return raw;
  }

  private relayWatching(verdicts: VerdictWatch, json: JsonObject, raw: string): string {
    const { blocks } = this;
    if (json.type === 'ping') return raw;
    let before = '';
    if (json.type === 'message_delta' && verdicts.isDue({ ...json, ...objectOr(json.delta) }))
      before = blocks.endWith(NOTICE);
    else if (this.holdsStop) before = blocks.stopAll();
    this.holdsStop = json.type === 'content_block_stop' && this.keepsTextOpen;
    if (this.holdsStop) return before;
    blocks.saw(json);
    return before + raw;
  }

  private get keepsTextOpen(): boolean {
    return this.verdicts?.wasTold === true && this.blocks.isInText;
  }

  write(event: AnswerEvent): string {
    const { takesThoughts } = this.request();
    const start = this.start(event.kind === 'start' ? event : undefined);
    switch (event.kind) {
      case 'open':
        if (event.part.kind === 'reasoning' && !takesThoughts) return start + this.blocks.stopAll();
        return start + this.blocks.start(this.withId(event.part));
      case 'delta':
        return start + this.blocks.extend(event.text);
      case 'close':
        return this.keepsTextOpen ? start : start + this.blocks.stop(event);
      case 'extra': {
        const citation = ownValue(event.native);
        return citation ? start + this.blocks.cite(citation) : start;
      }
      default:
        return start;
    }
  }

  end(finish: EventOf<'finish'>, usage: Usage): string {
    const { usage: own, context_management, ...delta } = stopOf(finish);
    const last = namedEventOf({
      type: 'message_delta',
      delta,
      usage: writeUsage(usage, own),
      context_management,
    });
    const start = this.start(undefined);
    const stops = this.verdicts?.isDue(delta) ? this.blocks.endWith(NOTICE) : this.blocks.stopAll();
    return start + stops + last + MESSAGE_STOP;
  }

  heartbeat(): string {
    return PING;
  }

  fail(error: ErrorResponse): string {
    return `event: error\ndata: ${compact(errorReply(error).body)}\n\n`;
  }

  whole({ start, parts, finish, usage }: Answer): string {
    const { takesThoughts } = this.request();
    const last = parts.findLastIndex((part) => part.kind !== 'reasoning' || part.text);
    const shows = (part: AnswerPart, index: number) =>
      part.kind === 'reasoning'
        ? takesThoughts && index <= last && Boolean(part.text || part.signature)
        : part.kind !== 'text' || part.text !== '';
    const content = parts.filter(shows).flatMap<JsonObject>((part) => blockOf(this.withId(part)) ?? []);
    const stop = stopOf(finish as EventOf<'finish'>);
    if (this.verdicts?.isDue({ ...ownValue(start?.native), ...stop })) {
      const said = content.at(-1)?.type === 'text' ? content.pop() : undefined;
      content.push(noticeAfter(said));
    }
    return stringify({ ...this.envelope(start), content, ...stop, usage: writeUsage(usage, stop.usage) });
  }

  private start(event: EventOf<'start'> | undefined): string {
    if (this.hasStarted) return '';
    this.hasStarted = true;
    const message = {
      usage: writeUsage(estimatedUsage(this.promptTokens(), 0)),
      ...this.envelope(event),
      content: [],
      stop_reason: null,
      stop_sequence: null,
    };
    return namedEventOf({ type: 'message_start', message });
  }

  /** Other vendors give their count only at the end, and Claude Code shows this one until then. */
  private promptTokens(): number {
    const { endpoint, body } = this.call;
    // A history is parsed only if it may hold media, whose size says nothing of its tokens.
    return body.mayInclude('"base64"') ? estimatePrompt(endpoint, body) : body.roughTokens;
  }

  /** The reply names the model that was asked for, since Claude Code drops the thinking blocks of any other. */
  private envelope(start: EventOf<'start'> | undefined): JsonObject {
    const own = ownValue(start?.native);
    const id = (own && start?.id) ?? `msg_${this.call.id.replace(/\W/g, '')}`;
    return { ...own, id, type: 'message', role: 'assistant', model: this.request().model ?? start?.model };
  }

  /**
   * A caller that asks for no thinking expects text first, so it gets thinking blocks only if a tool loop needs
   * them.
   */
  private request() {
    const { body } = this.call;
    this.asked ??= {
      model: body.get('model'),
      takesThoughts: body.hasItems('tools') || (objectAt(body, 'thinking').type ?? 'disabled') !== 'disabled',
    };
    return this.asked;
  }

  private withId(part: AnswerPart): AnswerPart {
    if (part.kind !== 'tool-call' || part.id) return part;
    return { ...part, id: `call_${portableId(this.call.id, String(this.inventedIds++))}` };
  }
}
