import {
  type Attempt,
  again,
  attemptsOn,
  type Body,
  type JsonObject,
  type LearnedLimits,
  learn,
  type Policy,
  type PolicyContext,
  type Target,
} from '../../src/core/index.js';

type Repair = LearnedLimits['params'];

/** For each target in a leg: enough for a name, a cap and three sampling fields. */
const MAX_REPAIRS = 5;
/** No model's own cap is lower, so a lower one is not imposed on other callers. */
const MIN_LASTING_CAP = 256;

const CHAT_LIMITS = ['max_tokens', 'max_completion_tokens'];
const LIMITS = [...CHAT_LIMITS, 'max_output_tokens'];
/** Without these an answer still has the form that the caller asked for. */
const SAMPLING = new Set([
  'temperature',
  'top_p',
  'top_k',
  'min_p',
  'top_a',
  'typical_p',
  'seed',
  'frequency_penalty',
  'presence_penalty',
  'repetition_penalty',
  'repeat_penalty',
]);
/** The field was refused for the company it kept, so the model may take it from another caller. */
const CONDITIONAL = /\b(both|together|when|while|unless|simultaneously|at the same time)\b/i;

/** Mends the token limit or a sampling field as an error says to, and remembers it for the model. */
export const repairParams: Policy = {
  prepare(context, target, body) {
    const lesson = context.state.learned(target, 'params', context.now);
    if (!lesson && context.attempts.length === 0) return undefined;
    const repaired = mend(context, target, body, lesson);
    return repaired && { kind: 'revision', body: repaired, rescue: 'repair_params' };
  },

  ended({ state, now }, attempt) {
    const repair = repairFor(attempt);
    if (!repair || !isLasting(attempt, repair)) return undefined;
    const lesson = merge(state.learned(attempt.target, 'params', now) ?? {}, repair);
    return learn(attempt.target, 'params', lesson, state, now);
  },

  onFailure(context, attempt) {
    const { target, body } = attempt;
    const repair = repairFor(attempt);
    const repairs = attemptsOn(context, target).flatMap((earlier) => repairFor(earlier) ?? []);
    if (!repair || repairs.length > MAX_REPAIRS) return undefined;
    // The refused name may be one that the wire chose, which it stops doing once the name is known.
    const isFirstRename = repair.renamed && repairs.filter(({ renamed }) => renamed).length === 1;
    const lesson = context.state.learned(target, 'params', context.now);
    return isFirstRename || mend(context, target, body, lesson)
      ? again(attempt, { rescue: 'repair_params' })
      : undefined;
  },
};

/** What an attempt's failure says to change, if it is safe to change. */
function repairFor({ failure, body }: Attempt): Repair | undefined {
  if (failure?.reason === 'output_cap') {
    const { outputCap } = failure;
    const asked = LIMITS.map((name) => body.get(name)).filter((limit) => limit != null);
    const isOver = (limit: unknown) => typeof limit === 'number' && limit > (outputCap ?? 0);
    return outputCap && (asked.length === 0 || asked.some(isOver)) ? { outputCap } : undefined;
  }
  if (failure?.reason !== 'unsupported_parameter' || !failure.parameter) return undefined;
  const { parameter, replacement = '' } = failure;
  if (SAMPLING.has(parameter)) return body.has(parameter) ? { dropped: [parameter] } : undefined;
  if (!CHAT_LIMITS.includes(parameter) || !CHAT_LIMITS.some((name) => body.has(name))) return undefined;
  // A server that does not know the newer name cannot say what to use instead.
  const other = parameter === 'max_tokens' ? replacement : 'max_tokens';
  return other !== parameter && CHAT_LIMITS.includes(other) ? { renamed: { [parameter]: other } } : undefined;
}

function isLasting({ failure }: Attempt, { outputCap, dropped }: Repair): boolean {
  if (!failure || failure.injected) return false;
  if (outputCap) return !failure.capDependsOnPrompt && outputCap >= MIN_LASTING_CAP;
  return !dropped || !CONDITIONAL.test(failure.message);
}

/** The lower cap holds, and the newer name. */
function merge(earlier: Repair, { outputCap, renamed, dropped }: Repair): Repair {
  return {
    ...earlier,
    ...(outputCap && { outputCap: Math.min(outputCap, earlier.outputCap ?? outputCap) }),
    ...(renamed && { renamed }),
    ...(dropped && { dropped: [...new Set([...(earlier.dropped ?? []), ...dropped])] }),
  };
}

/** The body with the lesson and this leg's repairs applied, or undefined if they change nothing. */
function mend(context: PolicyContext, target: Target, body: Body, lesson: Repair = {}): Body | undefined {
  const attempts = attemptsOn(context, target);
  const repairs = attempts.flatMap((attempt) => repairFor(attempt) ?? []);
  const { outputCap, renamed = {}, dropped = [] } = repairs.reduce(merge, lesson);
  const edits: JsonObject = {};
  const current = (name: string) => (name in edits ? edits[name] : body.get(name));

  for (const name of dropped) if (body.has(name)) edits[name] = undefined;
  for (const [from, to] of Object.entries(renamed)) {
    if (!body.has(from)) continue;
    edits[to] = body.get(to) ?? body.get(from);
    edits[from] = undefined;
  }
  if (outputCap && context.call.endpoint.name !== 'embeddings') {
    const stated = LIMITS.filter((name) => current(name) != null);
    for (const name of stated) if (Number(current(name)) > outputCap) edits[name] = outputCap;
    // Anthropic's wire fills in a default, which may be too high. Elsewhere only a refusal shows that a limit
    // is needed: the model's whole cap, asked for outright, could overrun the window or the minute's tokens.
    const needsLimit = target.provider.type === 'anthropic' || repairs.some((repair) => repair.outputCap);
    if (stated.length === 0 && needsLimit) {
      const isResponses = context.call.endpoint.name === 'responses';
      edits[isResponses ? 'max_output_tokens' : (renamed.max_tokens ?? 'max_tokens')] = outputCap;
    }
  }
  return Object.keys(edits).length > 0 ? body.with(edits) : undefined;
}
