import {
  allRoutes,
  type Call,
  type Config,
  type EndpointName,
  type Policy,
  type Route,
} from '../src/core/index.js';
import { type Pipeline, pipelineOf } from '../src/engine/hooks.js';
import { checkStitchedJson } from './rescue/check-stitched-json.js';
import { compress } from './rescue/compress/index.js';
import { continueAnswer } from './rescue/continue-answer.js';
import { repairParams } from './rescue/repair-params.js';
import { resume } from './rescue/resume.js';
import { splitBatch } from './rescue/split-batch.js';
import { vendorWorkarounds } from './rescue/vendor-workarounds.js';
import { backOff } from './retry/back-off.js';
import { circuitBreaker } from './retry/circuit-breaker.js';
import { flagBrokenStream } from './retry/flag-broken-stream.js';
import { giveUp } from './retry/give-up.js';
import { heedRateLimits } from './retry/heed-rate-limits.js';
import { refreshKeys } from './retry/refresh-keys.js';
import { rotateKey } from './retry/rotate-key.js';
import { fallBack } from './routing/fall-back.js';
import { faultInjection } from './routing/fault-injection.js';
import { hedge } from './routing/hedge.js';
import { responseAffinity } from './routing/response-affinity.js';
import { sameEmbeddingModel } from './routing/same-embedding-model.js';
import { skipUnable } from './routing/skip-unable.js';
import { spreadLoad } from './routing/spread-load.js';
import { stayUnderLimits } from './routing/stay-under-limits.js';
import { targetOverrides } from './routing/target-overrides.js';

/** The policies, in the order they are asked. One that a route has no use for is left out, and costs nothing. */
function policiesFor(route: Route, endpoint: EndpointName, repairToolCalls: Policy | undefined): Policy[] {
  const { targets } = route;
  const isChat = endpoint === 'chat';
  const policies = [
    targets.some(({ priority }, index) => priority !== index) && spreadLoad,
    skipUnable,
    endpoint === 'embeddings' && sameEmbeddingModel,
    endpoint === 'responses' && responseAffinity,

    isChat && route.resume && resume,
    flagBrokenStream,
    rotateKey,
    heedRateLimits,
    backOff,
    circuitBreaker,
    targets.some(({ provider }) => provider.limits) && stayUnderLimits,
    fallBack,
    targets.some(({ provider }) => provider.keySource) && refreshKeys,
    route.hedgeMs !== undefined && hedge,
    targets.some(({ chaos }) => chaos) && faultInjection,

    targets.some(({ params, systemPrompt }) => params || systemPrompt) && targetOverrides,
    route.repairParams && endpoint !== 'embeddings' && repairParams,
    isChat && route.compression && compress,
    isChat && vendorWorkarounds,
    endpoint === 'embeddings' && splitBatch,

    isChat && route.continuation > 0 && continueAnswer,
    isChat && route.repairToolCalls && repairToolCalls,
    isChat && (route.continuation > 0 || route.resume) && checkStitchedJson,
    giveUp,
  ];
  return policies.filter((policy): policy is Policy => Boolean(policy));
}

/** Loads the policies that a config needs, and returns the way to a call's pipeline. */
export async function loadPipelines(config: Config): Promise<(call: Call) => Pipeline> {
  const repairToolCalls = allRoutes(config).some((route) => route.repairToolCalls)
    ? (await import('./rescue/repair-tool-calls/index.js')).repairToolCalls
    : undefined;
  const byEndpoint = { chat: new WeakMap(), responses: new WeakMap(), embeddings: new WeakMap() };

  return ({ route, endpoint }) => {
    const known: WeakMap<Route, Pipeline> = byEndpoint[endpoint.name];
    let pipeline = known.get(route);
    if (!pipeline) {
      pipeline = pipelineOf(policiesFor(route, endpoint.name, repairToolCalls));
      known.set(route, pipeline);
    }
    return pipeline;
  };
}
