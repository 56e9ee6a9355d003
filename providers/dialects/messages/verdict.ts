// Claude Code's auto mode asks, in `safeguards`, for a safety verdict on each tool call, and refuses a command that
// comes without one. Only Claude gives verdicts. The proxy never invents one, and tells the user when one is missing.
import { Body, itemsOf, type JsonObject, type Target, Verbatim } from '../../../src/core/index.js';
import { blocksIn, type Message, mapBlocks, textBlock } from './fields.js';

/** A history whose bytes lack this text holds no notice. Clients keep their histories, so it must not change. */
export const NOTICE_MARK = '[Understudy: no auto mode verdict]';
export const NOTICE =
  `${NOTICE_MARK} A model that gave no safety verdict made tool calls in this task, so Claude Code may have ` +
  'refused them. Check for steps that are missing, or use another permission mode.';

const NOTICE_AT_END = /(?:^|\n\n)\[Understudy: no auto mode verdict\][^\n]{0,300}$/;

export const asksForVerdict = (body: Body): boolean => body.hasItems('safeguards');

export const givesVerdict = ({ profile, dialects }: Target): boolean =>
  profile.family === 'claude' && dialects.includes('messages');

/** The notice is for the user, so no model is shown it. */
export const withoutNotice = (text: string): string =>
  text.includes(NOTICE_MARK) ? text.replace(NOTICE_AT_END, '') : text;

export function withoutNotices(messages: readonly Message[]): Message[] {
  return mapBlocks(messages, (blocks, { role }) =>
    blocks.flatMap<JsonObject>((block) => {
      const text =
        role === 'assistant' && typeof block.text === 'string' ? withoutNotice(block.text) : block.text;
      if (text === block.text) return block;
      return text ? { ...block, text } : [];
    }),
  );
}

/** The block that holds the notice. It takes the place of `said`, a text that ended the reply. */
export const noticeAfter = (said: JsonObject | undefined): JsonObject => ({
  ...said,
  ...textBlock(said ? `${said.text}\n\n${NOTICE}` : NOTICE),
});

/** A relayed JSON reply with the notice, if one is due. Its other blocks keep their bytes. */
export function withNoticeIfDue(request: Body, bytes: Buffer): Buffer | undefined {
  if (!asksForVerdict(request)) return undefined;
  const reply = Body.parse(bytes);
  const stop = { stop_reason: reply.get('stop_reason'), safeguard_results: reply.get('safeguard_results') };
  if (!reply.hasItems('content') || !new VerdictWatch(request).isDue(stop)) return undefined;
  const blocks = itemsOf(reply.raw('content') as string).map((json) => new Verbatim(json));
  const last = reply.objects('content').at(-1);
  const said = last?.type === 'text' ? last : undefined;
  return reply.with({ content: [...(said ? blocks.slice(0, -1) : blocks), noticeAfter(said)] }).bytes();
}

/** Decides whether a reply ends with the notice. A task gets it after its first unjudged call, and in its last answer. */
export class VerdictWatch {
  /** An earlier reply to the user's latest prompt had the notice. */
  readonly wasTold: boolean;

  constructor(body: Body) {
    this.wasTold = body.mayInclude(NOTICE_MARK) && currentTask(body.objects('messages')).some(hasNotice);
  }

  /** `stop` holds the reply's `stop_reason`, and its verdicts if it has any. */
  isDue({ stop_reason: reason, safeguard_results: verdicts }: JsonObject): boolean {
    return this.wasTold ? reason === 'end_turn' : reason === 'tool_use' && !verdicts;
  }
}

function currentTask(messages: readonly Message[]): readonly Message[] {
  const isPrompt = ({ role, content }: Message) =>
    role === 'user' && !blocksIn(content).some(({ type }) => type === 'tool_result');
  return messages.slice(messages.findLastIndex(isPrompt) + 1);
}

const hasNotice = ({ role, content }: Message) =>
  role === 'assistant' && blocksIn(content).some(({ text }) => String(text).includes(NOTICE_MARK));
