import {
  allRoutes,
  type Config,
  type Endpoint,
  mayLackVersion,
  type Policy,
  type Route,
} from '../src/core/index.js';
import { compress } from './rescue/compress/index.js';
import { continueAnswer } from './rescue/continue-answer.js';
import { repairParams } from './rescue/repair-params.js';
import { resume } from './rescue/resume.js';
import { splitBatch } from './rescue/split-batch.js';
import { vendorWorkarounds } from './rescue/vendor-workarounds.js';
import { addPathVersion } from './retry/add-path-version.js';
import { backOff } from './retry/back-off.js';
import { circuitBreaker } from './retry/circuit-breaker.js';
import { flagBrokenStream } from './retry/flag-broken-stream.js';
import { giveUp } from './retry/give-up.js';
import { heedRateLimits } from './retry/heed-rate-limits.js';
import { refreshKeys } from './retry/refresh-keys.js';
import { rotateKey } from './retry/rotate-key.js';
import { waitOut } from './retry/wait-out.js';
import { accountAffinity } from './routing/account-affinity.js';
import { avoidDegraded } from './routing/brownout/avoid.js';
import { judgeTargets } from './routing/brownout/judge.js';
import { leaveTrickle } from './routing/brownout/leave-trickle.js';
import { observeTargets } from './routing/brownout/observe.js';
import { countOrEstimate } from './routing/count-or-estimate.js';
import { failOnFilter, fallBack } from './routing/fall-back.js';
import { faultInjection } from './routing/fault-injection.js';
import { hedge } from './routing/hedge.js';
import { passThrough } from './routing/pass-through.js';
import { readAhead } from './routing/read-ahead.js';
import { responseAffinity } from './routing/response-affinity.js';
import { sameModel } from './routing/same-model.js';
import { skipDisabled } from './routing/skip-disabled.js';
import { skipUnable } from './routing/skip-unable.js';
import { spreadLoad } from './routing/spread-load.js';
import { stayUnderLimits } from './routing/stay-under-limits.js';
import { switchDialect } from './routing/switch-dialect.js';
import { targetOverrides } from './routing/target-overrides.js';

/** The policies whose libraries are loaded only if a route needs them. */
interface Optional {
  readonly repairToolCalls?: Policy;
  readonly checkStitchedJson?: Policy;
}

/**
 * The policies, in the order they are asked, which is part of their behaviour: of several that could decide,
 * the first does. One that a route has no use for is left out, and costs nothing.
 */
function policiesFor(config: Config, route: Route, endpoint: Endpoint, optional: Optional): Policy[] {
  const { targets } = route;
  const { dialect, operation } = endpoint;
  // A count heeds cooldowns and breakers, and sets none: its limits and its failures are its own.
  if (endpoint.estimate) {
    return [
      skipUnable,
      skipDisabled,
      { pickKey: rotateKey.pickKey, hold: rotateKey.hold },
      { hold: circuitBreaker.hold },
      countOrEstimate,
    ];
  }
  // Nor does a file that is missing, or a batch that is refused, say anything of a provider's models.
  if (endpoint.isPassthrough)
    return [skipDisabled, flagBrokenStream, passThrough, refreshKeys, backOff, fallBack, giveUp];
  const watchesSpeed = targets.some(({ slow }) => slow);
  const policies = [
    // Which targets can serve at all. The first hold on a target is the reason given for passing it.
    targets.some(({ priority }, index) => priority !== index) && spreadLoad,
    dialect && readAhead,
    skipUnable,
    skipDisabled,
    endpoint.needsSameModel && sameModel,
    // Before `rotateKey`, whose choice of key they overrule.
    endpoint.accountItem && accountAffinity(config, route),
    dialect?.references && responseAffinity,

    // A stream that broke is resumed if it can be, and else flagged, before anything could retry it from its start.
    dialect && route.resume && resume,
    flagBrokenStream,

    // When each target is ready, and then the choice among them. Keys are refreshed only if no other will do.
    rotateKey,
    heedRateLimits,
    backOff,
    circuitBreaker,
    targets.some(({ provider }) => provider.limits) && stayUnderLimits,
    watchesSpeed && avoidDegraded,
    fallBack,
    route.fallbackOn?.includes('content_policy') && failOnFilter,
    targets.some(({ provider }) => provider.keySource) && refreshKeys,
    (route.hedgeMs !== undefined || route.hedgesWhenSlow) && hedge,
    targets.some(({ chaos }) => chaos) && faultInjection,

    // An attempt becomes evidence, and then its target is judged on all that there is.
    watchesSpeed && observeTargets,
    watchesSpeed && judgeTargets,
    watchesSpeed && dialect && route.resume && leaveTrickle,

    // Each edits the body that the one before left: the target's own fields are repaired too, and compression
    // measures what will be sent. After a refusal, the mend that changes least is tried first.
    targets.some(({ params, defaultParams, systemPrompt }) => params || defaultParams || systemPrompt) &&
      targetOverrides,
    dialect && route.repairParams && repairParams,
    dialect && !operation && route.compression && compress,
    dialect && !operation && switchDialect,
    targets.some(({ provider }) => mayLackVersion(provider)) && addPathVersion,
    (dialect || targets.some(({ provider }) => mayLackVersion(provider))) && vendorWorkarounds,
    endpoint.batch && splitBatch,

    // An answer is completed before it is checked.
    dialect && route.continuation > 0 && continueAnswer,
    dialect && route.repairToolCalls && optional.repairToolCalls,
    dialect && (route.continuation > 0 || route.resume) && optional.checkStitchedJson,

    // With no target left. The last always decides.
    route.waitOutMs && waitOut,
    giveUp,
  ];
  return policies.filter((policy): policy is Policy => Boolean(policy));
}

/** Loads the policies that a config needs, and returns the way to those of a route and an endpoint. */
export async function loadPolicies(config: Config): Promise<(route: Route, endpoint: Endpoint) => Policy[]> {
  const routes = allRoutes(config);
  const optional: Optional = {
    ...(routes.some((route) => route.repairToolCalls) &&
      (await import('./rescue/repair-tool-calls/index.js'))),
    ...(routes.some((route) => route.resume || route.continuation > 0) &&
      (await import('./rescue/check-stitched-json.js'))),
  };
  return (route, endpoint) => policiesFor(config, route, endpoint, optional);
}
