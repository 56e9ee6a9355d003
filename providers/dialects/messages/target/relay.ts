// A Messages request for a target that speaks Messages. It changes only where it would be refused.
import type {
  Body,
  Effort,
  JsonObject,
  Target,
  UpstreamBody,
  UpstreamRequest,
} from '../../../../src/core/index.js';
import { PACKED_MARK } from '../../common/signatures.js';
import { effortIn, readOptions } from '../caller/read-options.js';
import { editHistory, isMidwayWithoutThoughts, messagesIn, objectAt, withOutputConfig } from '../fields.js';
import { NEEDS, threadContinued } from '../references.js';
import { effortFor, MIN_BUDGET, thinkingOf } from '../settings.js';
import { NOTICE_MARK, withoutNotices } from '../verdict.js';
import { dropThinking, foldSystemTurns, stopThinking } from './edits.js';
import { withOwnThoughts, withPortableIds } from './history.js';
import { type Model, modelOf } from './models.js';

/** Any of these in a history's text shows that Claude may not have written all of it. */
const FOREIGN_SIGNS = [
  new RegExp(PACKED_MARK),
  /"tool_use_id": ?"(?!(?:srv|mcp)?toolu_[\w-]+")/,
  /"signature": ?(?:""|null)/,
  /thinking"(?<=\},\s{0,64}\{\s{0,64}"type": ?"(?:redacted_)?thinking")/,
];
const SYSTEM_TURN = /"role": ?"system"/;

/** Only Anthropic keeps threads. Another server of this dialect would ignore the field, and answer the last turn alone. */
export function lacksInRelay(body: Body, { provider, profile }: Target): string | undefined {
  const keepsThreads = provider.type === 'anthropic' && profile.family === 'claude';
  return keepsThreads || threadContinued(body.get('thread')) === undefined ? undefined : NEEDS.thread;
}

export function relay({ body: given, target, learned }: UpstreamRequest): UpstreamBody {
  const model = modelOf(target.profile);
  // The text is only searched for ASCII, so it need not be decoded as UTF-8.
  const history = given.bytes().toString('latin1');
  let body = given.with({ model: target.model });
  if (!body.has('max_tokens'))
    body = body.with({ max_tokens: Math.min(model.maxOutput, learned?.outputCap ?? Infinity) });
  // A caller that names this very model has written the request for it, so its settings are left alone.
  if (given.get('model') !== target.model) {
    if (model.isClaude) body = fitSampling(fitThinking(fitLimit(body, model), model), model);
    if (!model.takesSystemTurns && SYSTEM_TURN.test(history)) body = foldSystemTurns(body);
  }
  if (history.includes(NOTICE_MARK)) body = editHistory(body, withoutNotices);
  const isForeign = FOREIGN_SIGNS.some((sign) => sign.test(history));
  if (isForeign) body = editHistory(body, (messages) => withPortableIds(withOwnThoughts(messages, model)));
  if (objectAt(body, 'thinking').type !== 'enabled') return { body };
  const mayLackThoughts =
    isForeign || body.get('thinking') !== given.get('thinking') || !history.includes('"signature"');
  const isMidway =
    mayLackThoughts && history.includes('"tool_use_id"') && isMidwayWithoutThoughts(messagesIn(body));
  return { body: isMidway ? stopThinking(body) : fitBudget(body) };
}

function fitLimit(body: Body, { maxOutput }: Model): Body {
  return Number(body.get('max_tokens')) > maxOutput ? body.with({ max_tokens: maxOutput }) : body;
}

function fitThinking(given: Body, model: Model): Body {
  const { type, display } = objectAt(given, 'thinking');
  let body = given;
  let effort: Effort | undefined = effortIn(given.get('output_config'));
  if (type !== undefined && !model.thinkingTypes.includes(type)) {
    const fitted = thinkingOf(readOptions(given), model, Number(given.get('max_tokens')));
    const thinking: JsonObject | undefined = fitted.thinking && {
      ...fitted.thinking,
      ...(display ? { display } : {}),
    };
    body = thinking ? body.with({ thinking }) : dropThinking(body);
    effort ??= fitted.effort;
  }
  effort = effortFor(effort, model);
  if (effort === effortIn(given.get('output_config'))) return body;
  return withOutputConfig(body, { ...objectAt(body, 'output_config'), effort });
}

function fitSampling(body: Body, { sampling }: Model): Body {
  if (sampling === 'none') return body.with({ temperature: undefined, top_p: undefined, top_k: undefined });
  return sampling === 'temperature-or-top-p' && body.has('temperature')
    ? body.with({ top_p: undefined })
    : body;
}

/** A budget must stay under the limit, which may have been lowered on the way here. */
function fitBudget(body: Body): Body {
  const thinking = objectAt(body, 'thinking');
  const limit = Number(body.get('max_tokens'));
  if (!(Number(thinking.budget_tokens) >= limit)) return body;
  if (limit <= MIN_BUDGET) return stopThinking(body);
  return body.with({ thinking: { ...thinking, budget_tokens: Math.max(MIN_BUDGET, Math.floor(limit / 2)) } });
}
