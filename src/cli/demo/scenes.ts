import { type Caller, GEMINI, MESSAGES, RESPONSES } from './callers.js';
import type { SimulatedProvider } from './provider.js';

/** One step of the demo. Only the primary's faults are scripted: what the proxy does about them is real. */
export interface Scene {
  readonly title: string;
  readonly requests: number;
  /** The caller that sends the requests. The default is the chat caller. */
  readonly caller?: Caller;
  readonly stream?: boolean;
  /** The scene starts once every cooldown has run out. */
  readonly waits?: boolean;
  readonly faults?: Partial<Pick<SimulatedProvider, 'throttledKey' | 'isDown' | 'cutsStreams' | 'isSlow'>>;
  /** Requests are sent ten a second, without waiting for earlier ones to end. */
  readonly isBusy?: boolean;
}

const CUT = { requests: 1, stream: true, faults: { cutsStreams: true } };

export const scenesFor = (primary: SimulatedProvider): Scene[] => [
  { title: 'All is well', requests: 2 },
  { title: 'The primary throttles one of its keys', requests: 2, faults: { throttledKey: primary.keys[0] } },
  { title: 'The primary goes down', requests: 3, faults: { isDown: true } },
  { title: 'The primary comes back', requests: 2, waits: true },
  { title: 'The primary cuts a stream in mid-answer', ...CUT },
  { title: 'It does the same to a Responses caller, such as Codex', ...CUT, caller: RESPONSES },
  { title: 'And to a Messages caller, such as Claude Code', ...CUT, caller: MESSAGES },
  { title: 'And to a Gemini caller, such as Gemini CLI', ...CUT, caller: GEMINI },
  {
    title: 'The primary turns slow, with no error at all',
    requests: 32,
    stream: true,
    isBusy: true,
    faults: { isSlow: true },
  },
];
