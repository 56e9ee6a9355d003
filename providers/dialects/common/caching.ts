// Asks a target to cache a translated conversation, as that target's own clients would have.
import { digest, type Prompt, type UpstreamRequest } from '../../../src/core/index.js';
import type { Content, Conversation, UserTurn } from './conversation.js';
import { isOpenAiModel } from './openai.js';

const MARK = { type: 'ephemeral' };
const MAX_KEY_LENGTH = 64;
/** A long text is known by its length, and by this many characters at its end. */
const SAMPLE_LENGTH = 256;

/**
 * Claude caches a prompt only as far as a mark, so this adds up to three of the four that it allows: after the
 * instructions, where the last request ended, and at the end. The second finds the last request's cache even when a
 * turn has added more than the 20 blocks that Claude looks back from a mark.
 */
export function addCacheMarks(conversation: Conversation, prompt: Prompt, upstream: UpstreamRequest): void {
  const { family, version } = upstream.target.profile;
  if (family !== 'claude' || version < 3.5 || isTurnedOff('cache_control', prompt, upstream)) return;
  // A cache costs a quarter more to write, which a single question would never earn back.
  if (!hasHistory(conversation) || hasMarks(prompt)) return;
  markLast(conversation.system);
  for (const turn of conversation.turns.filter(({ role }) => role === 'user').slice(-2))
    markEnd(turn as UserTurn);
}

/** OpenAI sends the requests that have one key to the same cache. A conversation with no id is named by its opening. */
export function cacheKeyOf(
  conversation: Conversation,
  prompt: Prompt,
  upstream: UpstreamRequest,
): string | undefined {
  const { target, body, session } = upstream;
  if (!isOpenAiModel(target.profile) || isTurnedOff('prompt_cache_key', prompt, upstream)) return undefined;
  const own = body.get('prompt_cache_key');
  if (typeof own === 'string' && own.length <= MAX_KEY_LENGTH) return own;
  if (session !== undefined) return digest(session);
  // A key of its own would keep a single question from the cache of others that have the same instructions.
  if (!hasHistory(conversation)) return undefined;
  const { system, turns } = conversation;
  return digest(...[...system, ...(turns[0] as UserTurn).parts].map(sampleOf));
}

/** The turns alternate from the user's, so a third one follows an answer. */
const hasHistory = ({ turns }: Conversation) => turns.length > 2;

const isTurnedOff = (field: string, { options }: Prompt, { target }: UpstreamRequest) =>
  options.caching === false || target.params?.[field] === null;

/** A caller that places its own marks knows best what will be sent again. */
function hasMarks({ options, tools, turns }: Prompt): boolean {
  return (
    options.cache !== undefined ||
    tools.some(({ cache }) => cache) ||
    turns.some(({ parts }) =>
      parts.some(
        (part) => part.cache || (part.kind === 'tool-result' && part.parts.some(({ cache }) => cache)),
      ),
    )
  );
}

function markEnd({ answers, parts, system }: UserTurn): void {
  const call = answers.at(-1);
  if (system) markLast(system);
  else if (parts.length > 0) markLast(parts);
  else if (call) call.result = { ...call.result, cache: MARK };
}

/** The part is replaced and not changed, since it belongs to the prompt, which other attempts will translate. */
function markLast(parts: Content[]): void {
  const last = parts.pop();
  if (last) parts.push({ ...last, cache: MARK });
}

function sampleOf(part: Content): string {
  const text = part.kind === 'text' ? part.text : (part.url ?? part.data);
  return `${text.length} ${text.slice(-SAMPLE_LENGTH)}`;
}
