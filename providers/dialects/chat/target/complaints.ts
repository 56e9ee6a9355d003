import type { Failure, Workaround } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';

type Test = Workaround['answers'];

/** The many ways to say that a server does not know a field. */
export const UNWANTED =
  /unknown|unrecogni[sz]ed|unsupported|unexpected|extra.(?:forbidden|inputs?|fields?)|(?:not|n't) (?:\w+ )?(?:permit|allow|support|accept|recogni[sz])/;

/** Tests whether a refusal's text matches all of these patterns. */
export const says =
  (...patterns: RegExp[]): Test =>
  (failure) => {
    const complaint = complaintOf(failure);
    return patterns.every((pattern) => pattern.test(complaint));
  };

/** Like `says`, for what a chat template refuses. Some servers report that as an error of their own. */
export const templateSays =
  (...patterns: RegExp[]): Test =>
  (failure: Failure) =>
    says(...patterns)(failure.reason === 'server_error' ? { ...failure, reason: 'bad_request' } : failure);
