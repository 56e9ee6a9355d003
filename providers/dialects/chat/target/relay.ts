// The fixes that a target is known to need in advance. Those that follow a refusal are in workarounds.ts.
import {
  type Body,
  type JsonObject,
  objectOr,
  type Target,
  Trait,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { isOpenAiModel, isOpenAiReasoner } from '../../common/openai.js';
import { PACKED_MARK } from '../../common/signatures.js';
import { asksForUsage } from '../fields.js';
import {
  developerAsSystem,
  ECHOED_FIELDS,
  type Fix,
  fillReasoning,
  fixHistory,
  joinSystem,
  nineCharacterIds,
  REASONING_FIELDS,
  shortIds,
  VENDOR_FIELDS,
  without,
  withoutPacked,
} from './history.js';

/** A request that needs no fix changes only in its `model`, and its history is not parsed. */
export function fixRequest(body: Body, upstream: UpstreamRequest): Body {
  const { model, provider } = upstream.target;
  const { renames, drops, prefill } = provider.quirks;
  const edits: JsonObject = { model };
  nameTokenLimit(edits, body, upstream);
  if (addsUsage(upstream))
    edits.stream_options = { ...objectOr(body.get('stream_options')), include_usage: true };
  if (renames) {
    for (const [from, to] of Object.entries(renames)) {
      if (!body.has(from)) continue;
      edits[from] = undefined;
      if (!body.has(to)) edits[to] = body.get(from);
    }
  }
  if (drops) for (const name of drops) edits[name] = undefined;
  const fixes = fixesFor(body, upstream.target);
  if (upstream.isPrefill && prefill) {
    Object.assign(edits, prefill.requestFields);
    fixes.push((messages) => [...messages.slice(0, -1), { ...messages.at(-1), ...prefill.messageFields }]);
  }
  return (fixHistory(body, fixes) ?? body).with(edits);
}

/** Whether the proxy asks for usage in a stream whose caller did not. */
export const addsUsage = ({ stream, target, body }: UpstreamRequest): boolean =>
  stream && target.provider.streamUsage && !asksForUsage(body);

function nameTokenLimit(edits: JsonObject, body: Body, { target, learned }: UpstreamRequest): void {
  const [old, current] = ['max_tokens', 'max_completion_tokens'];
  if (!body.has(old) && !body.has(current)) return;
  const wanted = learned?.renamed?.[old] ?? learned?.renamed?.[current] ?? likelyLimitName(target);
  const other = wanted === old ? current : old;
  if (!wanted || !body.has(other)) return;
  edits[wanted] = body.get(current) ?? body.get(old);
  edits[other] = undefined;
}

/** The name that the target probably wants for the token limit. Undefined if the caller's is as likely to work. */
function likelyLimitName({ provider, profile }: Target): string | undefined {
  if (provider.quirks.currentOpenAi) return isOpenAiReasoner(profile) ? 'max_completion_tokens' : undefined;
  return isOpenAiReasoner(profile) ? undefined : 'max_tokens';
}

function fixesFor(body: Body, { provider, profile }: Target): Fix[] {
  const { currentOpenAi, toolIds, reasoningFields, foreignFields, singleSystem } = provider.quirks;
  const fixes: Fix[] = [];
  if (!currentOpenAi && body.mayHave(Trait.developerRole)) fixes.push(developerAsSystem);
  if (singleSystem) fixes.push(joinSystem);
  if (toolIds === 'nine' && body.mayHave(Trait.toolResults)) fixes.push(nineCharacterIds);
  if (toolIds === 'short' && body.mayHave(Trait.longToolId)) fixes.push(shortIds);
  if (reasoningFields === 'require' && body.mayHave(Trait.toolResults)) fixes.push(fillReasoning);
  if (body.mayHave(Trait.reasoningFields)) {
    if (reasoningFields === 'drop') fixes.push(without(REASONING_FIELDS));
    else if (body.mayInclude(PACKED_MARK)) fixes.push(withoutPacked);
  }
  if (body.mayHave(Trait.vendorFields) && (foreignFields || (currentOpenAi && isOpenAiModel(profile))))
    fixes.push(without(VENDOR_FIELDS));
  if (foreignFields === 'all' && ECHOED_FIELDS.some((name) => body.mayInclude(`"${name}"`)))
    fixes.push(without(ECHOED_FIELDS));
  return fixes;
}
