import { estimatePrompt, type Learner, learn, lessonOf, type Selector } from '../../src/core/index.js';

/** An operator who sees the error may soon restart the server with a larger window. */
const LESSON_MS = 3_600_000;
/** The estimate is rough, so a prompt near the edge is sent. */
const MARGIN = 1.1;
/** A server may cut a prompt to half of its window, so the window is between once and twice what it read. */
const MAX_WINDOW = 2;
/** Dense text has up to this many times the tokens that its size suggests. */
const DENSEST_TEXT = 4;

/** Remembers a server that cut a prompt in silence, and sends it no more prompts that it would cut. */
export const avoidCut: Selector & Learner = {
  hold(context, target) {
    const { call, body } = context;
    const read = lessonOf(context, target, 'cutsTo');
    // Compression learns the same window, and makes the prompt fit it.
    if (!read || (call.route.compression && !call.parent) || body.roughTokens * DENSEST_TEXT < read)
      return undefined;
    const tokens = estimatePrompt(call.endpoint, body);
    if (tokens <= read * MARGIN) return undefined;
    if (tokens <= read * MAX_WINDOW * MARGIN) return { kind: 'last-resort', reason: 'unsupported', until: 0 };
    const lacks = `about ${tokens} tokens, since its server cuts a prompt to about ${read}`;
    return { kind: 'out', reason: 'unsupported', lacks, overflow: { tokens, window: read } };
  },

  ended(context, { target, failure }) {
    if (!failure?.wasCut || !failure.window) return undefined;
    return { ...learn(context, target, 'cutsTo', failure.window), until: context.now + LESSON_MS };
  },
};
