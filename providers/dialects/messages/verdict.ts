// Claude Code's auto mode asks, in `safeguards`, for a safety verdict on each tool call, and refuses a command that
// comes without one. Only Claude gives verdicts. The proxy never invents one, and tells the user when one is missing.
import type { Body, JsonObject, Target } from '../../../src/core/index.js';
import { blocksIn, type Message, mapBlocks } from './fields.js';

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
