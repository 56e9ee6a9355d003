import type { Route, Target } from '../../core/index.js';

/**
 * The settings of a route that can change what its answers say. Keys, timeouts, retries and prices are
 * left out, so a change to one of those keeps the cached answers.
 */
export function identityOf(route: Route): object {
  const { name, repairParams, repairToolCalls, continuation, compression, summaryRoute, reasoning } = route;
  const rescues = { repairParams, repairToolCalls, continuation, compression, summaryRoute };
  return {
    name,
    rescues,
    reasoning,
    checkAnswers: route.checkAnswers,
    targets: route.targets.map(identityOfTarget),
  };
}

function identityOfTarget(target: Target): object {
  const { id, model, params, defaultParams, systemPrompt, contextWindow, forwardHeaders } = target;
  const { baseModel, maxOutputTokens } = target;
  const { type, origin, basePath, query, apiVersion, headers } = target.provider;
  const provider = { type, origin, basePath, query, apiVersion, headers };
  return {
    id,
    model,
    params,
    defaultParams,
    systemPrompt,
    contextWindow,
    forwardHeaders,
    provider,
    baseModel,
    maxOutputTokens,
  };
}
