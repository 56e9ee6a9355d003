import {
  allRoutes,
  type Config,
  type ConversationEndpoint,
  type Endpoint,
  mayLackVersion,
  type Policies,
  type Recovery,
  type RelayEndpoint,
  type Route,
} from '../src/core/index.js';
import { gatherEvidence } from './evidence/gather.js';
import { compress } from './rescue/compress/index.js';
import { continueAnswer } from './rescue/continue-answer.js';
import { imagePlaceholders } from './rescue/image-placeholders.js';
import { joinParts } from './rescue/join-parts.js';
import { plainForm } from './rescue/plain/index.js';
import { repairParams } from './rescue/repair-params.js';
import { resume } from './rescue/resume.js';
import { splitBatch } from './rescue/split-batch.js';
import { vendorWorkarounds } from './rescue/vendor-workarounds.js';
import { addPathVersion } from './retry/add-path-version.js';
import { backOff } from './retry/back-off.js';
import { callersKey } from './retry/callers-key.js';
import { circuitBreaker } from './retry/circuit-breaker.js';
import { flagBrokenStream } from './retry/flag-broken-stream.js';
import { giveUp } from './retry/give-up.js';
import { heedRateLimits } from './retry/heed-rate-limits.js';
import { refreshKeys } from './retry/refresh-keys.js';
import { repeats } from './retry/repeats.js';
import { rotateKey } from './retry/rotate-key.js';
import { waitOut } from './retry/wait-out.js';
import { accountAffinity } from './routing/account-affinity.js';
import { askToResend } from './routing/ask-to-resend.js';
import { avoidCut } from './routing/avoid-cut.js';
import { avoidDegraded } from './routing/brownout/avoid.js';
import { judgeTargets } from './routing/brownout/judge.js';
import { leaveTrickle } from './routing/brownout/leave-trickle.js';
import { observeTargets } from './routing/brownout/observe.js';
import { countOrEstimate } from './routing/count-or-estimate.js';
import { failOnFilter, fallBack } from './routing/fall-back.js';
import { faultInjection } from './routing/fault-injection.js';
import { fitOutputLimit } from './routing/fit-output-limit.js';
import { hedge } from './routing/hedge.js';
import { keepConversation, mayScatter } from './routing/keep-conversation.js';
import { ownReferences } from './routing/own-references.js';
import { passThrough } from './routing/pass-through.js';
import { preferAble } from './routing/prefer-able.js';
import { responseAffinity } from './routing/response-affinity.js';
import { sameModel } from './routing/same-model.js';
import { skipDisabled } from './routing/skip-disabled.js';
import { skipUnable } from './routing/skip-unable.js';
import { spreadLoad } from './routing/spread-load.js';
import { stayUnderLimits } from './routing/stay-under-limits.js';
import { switchDialect } from './routing/switch-dialect.js';
import { hasOverrides, targetOverrides } from './routing/target-overrides.js';

/** The policies whose libraries are loaded only if a route needs them. */
interface Optional {
  readonly repairToolCalls?: Recovery;
  readonly checkStitchedJson?: Recovery;
}

/**
 * The policies of each role, in the order they are asked: of several that could decide, the first does. A policy that
 * a route has no use for stands here as `false`, and costs its requests nothing.
 */
type Lists = { readonly [Role in keyof Policies]: readonly (Policies[Role][number] | false | undefined)[] };

const versionsPaths = (targets: Route['targets']) =>
  targets.some(({ provider }) => mayLackVersion(provider)) && addPathVersion;

/** What holds for every kind of request: limits, cooldowns, breakers, and a path that was learned. */
function base({ targets }: Route): Lists {
  const versions = versionsPaths(targets);
  return {
    // The first hold on a target is the reason that is given for passing it over.
    selectors: [
      skipDisabled,
      rotateKey,
      backOff,
      circuitBreaker,
      targets.some(({ provider }) => provider.limits) && stayUnderLimits,
      targets.some(({ slow }) => slow) && avoidDegraded,
      fallBack,
    ],
    editors: [versions],
    watchers: [fallBack],
    // A stream that broke is flagged before anything could retry it from its start.
    recoveries: [
      flagBrokenStream,
      backOff,
      targets.some(({ provider }) => provider.keySource) && refreshKeys,
      versions,
    ],
    learners: [backOff, versions],
  };
}

/** A count of tokens teaches nothing about a target's health, since providers meter and serve counts apart. */
function forCount(config: Config, route: Route): Lists {
  const lists = base(route);
  const ownership = ownReferences(config);
  return {
    ...lists,
    selectors: [ownership, accountAffinity(config, route), countOrEstimate, skipUnable, ...lists.selectors],
    editors: [ownership, ...lists.editors],
  };
}

/** A file that is missing, or a batch that is refused, says nothing about a provider's models either. */
function forAccount(route: Route): Lists {
  const lists = base(route);
  return {
    ...lists,
    selectors: [passThrough, ...lists.selectors],
    // `passThrough` ends most failures at once, so a wrong path is mended before it is asked.
    recoveries: [versionsPaths(route.targets), passThrough, ...lists.recoveries, giveUp],
  };
}

/** What every request for a model's work has, whether or not it holds a conversation. */
function forModel(config: Config, route: Route, endpoint: ConversationEndpoint | RelayEndpoint): Lists {
  const { targets } = route;
  const lists = base(route);
  const hedges = (route.hedgeMs !== undefined || route.hedgesWhenSlow) && hedge;
  const watchesSpeed = targets.some(({ slow }) => slow);
  return {
    selectors: [
      targets.some(({ priority }, index) => priority !== index) && spreadLoad,
      skipUnable,
      // These two overrule the base list's choice of key.
      endpoint.accountItem && accountAffinity(config, route),
      endpoint.dialect?.references && responseAffinity,
      ...lists.selectors,
      repeats,
      mayWait(route, endpoint) && waitOut,
    ],
    editors: [
      ...lists.editors,
      hedges,
      targets.some(({ chaos }) => chaos) && faultInjection,
      targets.some(hasOverrides) && targetOverrides,
    ],
    watchers: [...lists.watchers, hedges],
    recoveries: [...lists.recoveries, route.fallbackOn?.includes('content_policy') && failOnFilter],
    // An attempt becomes evidence in `gatherEvidence` and `observeTargets`, and the learners after each weigh it.
    learners: [
      gatherEvidence,
      rotateKey,
      heedRateLimits,
      ...lists.learners,
      circuitBreaker,
      ...(watchesSpeed ? [avoidDegraded, observeTargets, judgeTargets] : []),
    ],
  };
}

/** With no target left, a request is held until one returns, or its caller is told why. */
const lastResorts = (route: Route, endpoint: Endpoint) => [mayWait(route, endpoint) && waitOut, giveUp];

const mayWait = (route: Route, endpoint: Endpoint) =>
  route.waitOutMs !== undefined ||
  (endpoint.kind === 'conversation' && endpoint.waitsForNetwork !== undefined);

function forRelay(config: Config, route: Route, endpoint: RelayEndpoint): Lists {
  const lists = forModel(config, route, endpoint);
  return {
    ...lists,
    selectors: [endpoint.needsSameModel && sameModel, ...lists.selectors],
    recoveries: [...lists.recoveries, endpoint.batch && splitBatch, ...lastResorts(route, endpoint)],
  };
}

function forConversation(
  config: Config,
  route: Route,
  endpoint: ConversationEndpoint,
  optional: Optional,
): Lists {
  const lists = forModel(config, route, endpoint);
  const affinity = endpoint.dialect.references && responseAffinity;
  const ownership = ownReferences(config);
  const joins = (route.continuation > 0 || route.resume) && joinParts;
  const keeps = mayScatter(route) && keepConversation;
  const prefers = endpoint.dialect.prefers && route.targets.length > 1 && preferAble;
  const fitsLimit = route.targets.some(({ profile }) => profile.outputLimit) && fitOutputLimit;
  const avoidsCuts = route.checkAnswers && avoidCut;
  const checksJson = joins && optional.checkStitchedJson;
  // After a refusal, the mend that changes least is tried first. Compression measures what will be sent.
  const mends = [
    route.repairParams && repairParams,
    ...(endpoint.operation ? [] : [route.compression && compress, switchDialect]),
    vendorWorkarounds,
    !endpoint.operation && plainForm,
  ];
  return {
    // Each order builds on the one before. Doing all that a request asks matters more than its prompt cache.
    selectors: [ownership, avoidsCuts, ...lists.selectors, keeps, prefers],
    // The words that ask for the rest of an answer are added last, where no other edit can disturb them.
    editors: [ownership, affinity, imagePlaceholders, ...lists.editors, fitsLimit, ...mends, joins],
    watchers: [...lists.watchers, route.resume && route.targets.some(({ slow }) => slow) && leaveTrickle],
    recoveries: [
      route.resume && resume,
      ...lists.recoveries,
      // A prefill that is refused is asked for in words before any workaround could change it.
      joins,
      ...mends,
      // An answer is completed before it is checked.
      route.continuation > 0 && continueAnswer,
      route.repairToolCalls && optional.repairToolCalls,
      checksJson,
      endpoint.dialect.references && askToResend,
      imagePlaceholders,
      ...lastResorts(route, endpoint),
    ],
    // Among several clients, even a dialect with no references must learn who stored what.
    learners: [
      (affinity || ownership) && responseAffinity,
      keeps,
      avoidsCuts,
      ...lists.learners,
      joins,
      ...mends,
    ],
  };
}

function listsFor(config: Config, route: Route, endpoint: Endpoint, optional: Optional): Lists {
  switch (endpoint.kind) {
    case 'conversation':
      return forConversation(config, route, endpoint, optional);
    case 'relay':
      return forRelay(config, route, endpoint);
    case 'count':
      return forCount(config, route);
    case 'account':
      return forAccount(route);
  }
}

/** No other policy may pick the key for a provider with `auth: caller`, or try again after it asks for a new login. */
function withCallersKey({ targets }: Route, lists: Lists): Lists {
  if (!targets.some(({ provider }) => provider.usesCallersKey)) return lists;
  return {
    ...lists,
    selectors: [callersKey, ...lists.selectors],
    recoveries: [callersKey, ...lists.recoveries],
    learners: [callersKey, ...lists.learners],
  };
}

function inUse({ selectors, editors, watchers, recoveries, learners }: Lists): Policies {
  const used = <Policy>(list: readonly (Policy | false | undefined)[]) => list.filter(Boolean) as Policy[];
  return {
    selectors: used(selectors),
    editors: used(editors),
    watchers: used(watchers),
    recoveries: used(recoveries),
    learners: used(learners),
  };
}

/** Loads the policies that a config needs, and returns the way to those of a route and an endpoint. */
export async function loadPolicies(config: Config): Promise<(route: Route, endpoint: Endpoint) => Policies> {
  const routes = allRoutes(config);
  const optional: Optional = {
    ...(routes.some((route) => route.repairToolCalls) &&
      (await import('./rescue/repair-tool-calls/index.js'))),
    ...(routes.some((route) => route.resume || route.continuation > 0) &&
      (await import('./rescue/check-stitched-json.js'))),
  };
  return (route, endpoint) => inUse(withCallersKey(route, listsFor(config, route, endpoint, optional)));
}
