import { backOff } from '../policies/back-off.js';
import { checkStitchedJson } from '../policies/check-stitched-json.js';
import { compress } from '../policies/compress/index.js';
import { continueAnswer } from '../policies/continue-answer.js';
import { drill } from '../policies/drill.js';
import { fallBack } from '../policies/fall-back.js';
import { flagBrokenStream } from '../policies/flag-broken-stream.js';
import { giveUp } from '../policies/give-up.js';
import { hedge } from '../policies/hedge.js';
import { heedRateLimits } from '../policies/heed-rate-limits.js';
import { keepVectorsAlike } from '../policies/keep-vectors-alike.js';
import { refreshKeys } from '../policies/refresh-keys.js';
import { remedy } from '../policies/remedy.js';
import { repairParams } from '../policies/repair-params.js';
import { restore } from '../policies/restore.js';
import { resume } from '../policies/resume.js';
import { rotateKey } from '../policies/rotate-key.js';
import { skipUnable } from '../policies/skip-unable.js';
import { splitBatch } from '../policies/split-batch.js';
import { spreadLoad } from '../policies/spread-load.js';
import { stayUnderLimits } from '../policies/stay-under-limits.js';
import { stayWithResponse } from '../policies/stay-with-response.js';
import { tailor } from '../policies/tailor.js';
import {
  allRoutes,
  type Call,
  type Config,
  type EndpointName,
  type Policy,
  type Route,
} from './core/index.js';
import { type Pipeline, pipelineOf } from './engine/pipeline.js';

/** The policies, in the order they are asked. One that a route has no use for is left out, and costs nothing. */
function policiesFor(route: Route, endpoint: EndpointName, repairToolCalls: Policy | undefined): Policy[] {
  const { targets } = route;
  const isChat = endpoint === 'chat';
  const policies = [
    targets.some(({ place }, index) => place !== index) && spreadLoad,
    skipUnable,
    endpoint === 'embeddings' && keepVectorsAlike,
    endpoint === 'responses' && stayWithResponse,

    isChat && route.resume && resume,
    flagBrokenStream,
    rotateKey,
    heedRateLimits,
    backOff,
    restore,
    targets.some(({ provider }) => provider.limits) && stayUnderLimits,
    fallBack,
    targets.some(({ provider }) => provider.keySource) && refreshKeys,
    route.hedgeMs !== undefined && hedge,
    targets.some(({ chaos }) => chaos) && drill,

    targets.some(({ params, systemPrompt }) => params || systemPrompt) && tailor,
    route.repairParams && endpoint !== 'embeddings' && repairParams,
    isChat && route.compression && compress,
    isChat && remedy,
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
    ? (await import('../policies/repair-tool-calls/index.js')).repairToolCalls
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
