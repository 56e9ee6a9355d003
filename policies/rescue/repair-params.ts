import { isLimitField, isSamplingField } from '../../src/core/fields.js';
import {
  type Attempt,
  again,
  attemptsOn,
  type Body,
  type Editor,
  type JsonObject,
  type Learner,
  learn,
  learnedRepairs,
  lessonOf,
  type ParamRepairs,
  type PolicyContext,
  type Recovery,
  settingsIn,
  type Target,
  withSettings,
} from '../../src/core/index.js';

/** For each target in a leg: enough for a name, a cap and three sampling fields. */
const MAX_REPAIRS = 5;
/** No model's own cap is lower, so a lower one is not imposed on other callers. */
const MIN_LASTING_CAP = 256;

/**
 * Mends the token limit or a sampling field as an error says to, and remembers the mend. Values are
 * mended here, in the caller's body. The limit's name is left to the target's dialect, which is told what was learned.
 */
export const repairParams: Editor & Recovery & Learner = {
  edit(context, target, body) {
    const learned = learnedRepairs(context, target);
    if (!learned && context.attempts.length === 0) return undefined;
    const repaired = mend(context, target, body);
    return repaired && { kind: 'revision', body: repaired, rescue: 'repair_params' };
  },

  ended(context, attempt) {
    const { target } = attempt;
    const repair = repairFor(context, attempt);
    if (!repair || !isLasting(attempt, repair)) return undefined;
    if (repair.dropped) {
      const dropped = new Set([...(lessonOf(context, target, 'dropped') ?? []), ...repair.dropped]);
      return learn(context, target, 'dropped', [...dropped]);
    }
    return learn(context, target, 'tokenLimit', merge(lessonOf(context, target, 'tokenLimit') ?? {}, repair));
  },

  onFailure(context, attempt) {
    const repair = repairFor(context, attempt);
    if (!repair) return undefined;
    const repairs = repairsOn(context, attempt.target);
    if (repairs.length > MAX_REPAIRS) return undefined;
    // A target that refuses both names would otherwise be sent each in turn.
    const helps = repair.renamed
      ? repairs.filter(({ renamed }) => renamed).length === 1
      : mend(context, attempt.target, attempt.body);
    return helps ? again(attempt, { rescue: 'repair_params' }) : undefined;
  },
};

const limitFields = ({ call }: PolicyContext) => call.endpoint.dialect?.limitFields ?? [];

const repairsOn = (context: PolicyContext, target: Target) =>
  attemptsOn(context, target).flatMap((attempt) => repairFor(context, attempt) ?? []);

/** What an attempt's failure says to change, if it is safe to change. */
function repairFor(context: PolicyContext, { failure, body }: Attempt): ParamRepairs | undefined {
  if (!failure || body.isReleased) return undefined;
  const { reason, outputCap, parameter, replacement } = failure;
  const settings = settingsIn(context.call.endpoint, body);
  const asked = limitFields(context).flatMap((name) => settings.get(name) ?? []);
  if (reason === 'output_cap' && outputCap) {
    return asked.length === 0 || asked.some((limit) => Number(limit) > outputCap) ? { outputCap } : undefined;
  }
  if (reason !== 'unsupported_parameter' || !parameter) return undefined;
  if (isSamplingField(parameter)) return settings.has(parameter) ? { dropped: [parameter] } : undefined;
  const isRenaming = replacement && replacement !== parameter && [parameter, replacement].every(isLimitField);
  return isRenaming && asked.length > 0 ? { renamed: { [parameter]: replacement } } : undefined;
}

function isLasting({ failure }: Attempt, { outputCap }: ParamRepairs): boolean {
  return !outputCap || (!failure?.capDependsOnPrompt && outputCap >= MIN_LASTING_CAP);
}

/** The lower cap holds, and the newer name. */
function merge(earlier: ParamRepairs, { outputCap, renamed, dropped }: ParamRepairs): ParamRepairs {
  return {
    ...earlier,
    ...(outputCap && { outputCap: Math.min(outputCap, earlier.outputCap ?? outputCap) }),
    ...(renamed && { renamed }),
    ...(dropped && { dropped: [...new Set([...(earlier.dropped ?? []), ...dropped])] }),
  };
}

/** The body with what was learned and this leg's repairs applied, or undefined if they change nothing. */
function mend(context: PolicyContext, target: Target, body: Body): Body | undefined {
  const repairs = repairsOn(context, target);
  const learned = learnedRepairs(context, target) ?? {};
  const { outputCap, dropped = [] } = repairs.reduce(merge, learned);
  const { endpoint } = context.call;
  const settings = settingsIn(endpoint, body);
  const edits: JsonObject = {};
  for (const name of dropped) if (settings.has(name)) edits[name] = undefined;
  if (outputCap) {
    const stated = limitFields(context).filter((name) => settings.get(name) != null);
    for (const name of stated) if (Number(settings.get(name)) > outputCap) edits[name] = outputCap;
    // Only a refusal shows that a limit is needed: the model's whole cap, asked for outright, could overrun
    // the window or the minute's tokens.
    const [usual] = limitFields(context);
    if (usual && stated.length === 0 && repairs.some((repair) => repair.outputCap)) edits[usual] = outputCap;
  }
  return Object.keys(edits).length > 0 ? withSettings(endpoint, body, edits) : undefined;
}
