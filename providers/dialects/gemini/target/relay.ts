// A Gemini request for a target that speaks Gemini. It changes only where it would be refused.
import type { Body, Target, UpstreamBody, UpstreamRequest } from '../../../../src/core/index.js';
import { paramNamed } from '../../common/params.js';
import { UNSIGNED } from '../../common/signatures.js';
import { readThinking } from '../caller/read-options.js';
import { editModelParts, isCall, signedWith, thinkingIn, withConfig } from '../fields.js';
import { isPack, PACK_MARK } from '../thoughts.js';
import { type Model, modelOf } from './models.js';
import { thinkingOf } from './translate.js';

export function relay({ body: given, target }: UpstreamRequest): UpstreamBody {
  const model = modelOf(target.profile);
  // The path names the model. A gateway might prefer one that the body names.
  const body = fitThinking(given.has('model') ? given.with({ model: undefined }) : given, model, target);
  return { body: body.mayInclude(PACK_MARK) ? withoutPacks(body, model) : body };
}

/** Gemini would refuse another vendor's signature, and from version 3 a step's first call that has none. */
function withoutPacks(body: Body, { needsSignatures }: Model): Body {
  return editModelParts(body, (parts) => {
    if (!parts.some(({ thoughtSignature }) => isPack(thoughtSignature))) return parts;
    const first = needsSignatures && parts.find(isCall);
    return parts
      .filter(({ thought }) => !thought)
      .map((part) =>
        isPack(part.thoughtSignature) ? signedWith(part, part === first ? UNSIGNED : undefined) : part,
      );
  });
}

/** The request may have been written for a newer model, or have a setting from the target's `params`. */
function fitThinking(body: Body, model: Model, target: Target): Body {
  const given = thinkingIn(body);
  const { includeThoughts, thinkingLevel, thinkingBudget } = given;
  if (model.thinking === 'never') return withConfig(body, { thinkingConfig: undefined });
  const isOurs = paramNamed(target, 'reasoning_effort') ?? paramNamed(target, 'thinking');
  const isRefused = thinkingLevel ? model.thinking !== 'level' : thinkingBudget === 0 && model.isPro;
  const fitted = (isOurs || isRefused) && thinkingOf(readThinking(given), model);
  return fitted ? withConfig(body, { thinkingConfig: { ...fitted, includeThoughts } }) : body;
}
