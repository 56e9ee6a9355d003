import {
  again,
  attemptsOn,
  type Editor,
  type Learner,
  mayLackVersion,
  type Recovery,
  type Revision,
} from '../../src/core/index.js';

const WITH_VERSION: Revision = { kind: 'revision', addsPathVersion: true };
const NOT_FOUND = /\b40[45]\b|not.?found|unexpected endpoint/i;

/**
 * Vendors' own SDKs add the API's version, so people leave it out of a `base_url`. Such a URL is first asked as it is
 * written. If the path is not there, the version is added, and remembered for every request to that provider.
 */
export const addPathVersion: Editor & Recovery & Learner = {
  edit(context, target) {
    const isKnown = mayLackVersion(target.provider) && context.state.needsPathVersion(target.provider);
    return isKnown || attemptsOn(context, target).at(-1)?.addsPathVersion ? WITH_VERSION : undefined;
  },

  onFailure({ call: { endpoint } }, attempt, { status, message }) {
    const { target, addsPathVersion } = attempt;
    // Some gateways give their 404 inside a 200.
    const isMissing = status === 404 || status === 405 || (status === 200 && NOT_FOUND.test(message));
    const isWrongPath = isMissing && !namesModel(message, target.model);
    const canRepeat = endpoint.kind !== 'account' || !endpoint.request.upload;
    if (!isWrongPath || !canRepeat || addsPathVersion || !mayLackVersion(target.provider)) return undefined;
    return again(attempt, WITH_VERSION);
  },

  committed: (_context, { target, addsPathVersion }) =>
    addsPathVersion ? { kind: 'needs-path-version', provider: target.provider } : undefined,
};

/** The message names the model as a model, and not as a part of the path that was asked for. */
const namesModel = (message: string, model: string) =>
  /\bmodel\b/i.test(message) && message.includes(model) && !message.includes(`/${model}`);
