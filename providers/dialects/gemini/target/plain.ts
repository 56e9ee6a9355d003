// This dialect's part in the plain form.
import type { Body, Failure, PlainDialect } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';

const DEFAULT_TOOL_CONFIG = '{"functionCallingConfig":{"mode":"AUTO"}}';

function withoutOptionalFields(body: Body): Body {
  return JSON.stringify(body.get('toolConfig')) === DEFAULT_TOOL_CONFIG
    ? body.with({ toolConfig: undefined })
    : body;
}

export const refusesThinking = (failure: Failure): boolean => complaintOf(failure).includes('thinking');

export const plain: PlainDialect = {
  edits: { optional_fields: withoutOptionalFields },
  refusals: [[refusesThinking, 'effort']],
};
