// Workarounds for a history that one model accepted and another refuses.
import type { Workaround } from '../../../../src/core/index.js';
import { says, templateSays, UNWANTED } from './complaints.js';
import {
  argumentsAsObjects,
  contentAsString,
  developerAsSystem,
  ECHOED_FIELDS,
  type Fix,
  fillReasoning,
  fixHistory,
  nineCharacterIds,
  plainIds,
  REASONING_FIELDS,
  signCalls,
  VENDOR_FIELDS,
  without,
  withoutEmptyCalls,
  withoutNulls,
  withoutThoughtParts,
} from './history.js';
import {
  alternate,
  answerResults,
  endWithUser,
  joinSystem,
  pairCalls,
  systemAsUser,
  withoutEmptyTurns,
} from './roles.js';

const FOREIGN_FIELDS = [...REASONING_FIELDS, ...VENDOR_FIELDS, ...ECHOED_FIELDS, 'provider_specific_fields'];
const SIGNED_FIELDS = ['reasoning_details', 'thinking_blocks', 'extra_content'];
const NAMES_FOREIGN_FIELD = new RegExp(`${FOREIGN_FIELDS.join('|')}|function_call|audio|\\Windex\\\\?['"]`);
const CALL_ID = /tool.?(?:calls?|use)\W{0,4}(?:\d+\W{1,4})?_?ids?\b/;
const EMPTY = /empty|blank|whitespace|at least (?:1|one)|minimum (?:length|number)|too.short/;
const INVALID =
  /invalid|unknown|unsupported|not (?:\w+ )?(?:support|allow|valid|match)|should be|must be|one of/;

export const missesThoughts = says(/reasoning_content/, /passed back|missing|required/);

const lasting = (name: string, answers: Workaround['answers'], ...fixes: Fix[]): Workaround => ({
  name,
  isLasting: true,
  answers,
  apply: (body) => fixHistory(body, fixes),
});

/** Fixes to the content of messages come before fixes to their order, since the former can remove a message. */
export const HISTORY_WORKAROUNDS: readonly Workaround[] = [
  {
    // This is not remembered, since the next conversation's signatures may be this model's own.
    ...lasting(
      'no-signatures',
      says(/signature|encrypted.content|reasoning.details/, /invalid|corrupt|not valid|verif|decrypt/),
      without(SIGNED_FIELDS),
    ),
    isLasting: false,
  },
  lasting('sign-calls', says(/thought.?signature/, /missing|required/), signCalls),
  lasting(
    'no-foreign-fields',
    says(UNWANTED, /message/, NAMES_FOREIGN_FIELD),
    without([...FOREIGN_FIELDS, 'index']),
    withoutNulls,
  ),
  lasting(
    'no-thought-parts',
    templateSays(
      INVALID,
      /\b(?:thinking|reasoning)\b|content(?:\W+\d*\W*| part | item )type|type of content/,
    ),
    withoutThoughtParts,
  ),
  lasting(
    'content-as-string',
    templateSays(/content|concatenate/, /(?:be|expected|valid|only|type) (?:a |of type )?\W?str/),
    withoutThoughtParts,
    contentAsString,
  ),
  lasting('no-empty-calls', says(/tool.calls/, EMPTY), withoutEmptyCalls),
  lasting(
    'nine-character-ids',
    says(CALL_ID, /length of 9|(?:9|nine) (?:\w+ )?char|\{9\}/),
    nineCharacterIds,
  ),
  lasting('plain-ids', says(CALL_ID, /too.long|length|at most|pattern|characters|exceed/), plainIds),
  lasting(
    'arguments-as-objects',
    templateSays(/arguments|tool_use\.input/, /json|dictionary/),
    argumentsAsObjects,
  ),
  lasting(
    'no-empty-turns',
    says(
      new RegExp(
        `${EMPTY.source}|either content or|content or tool.calls|got null|content\\W+(?:field )?(?:is )?required`,
      ),
      /content|text|assistant|user|parts/,
    ),
    withoutEmptyCalls,
    withoutEmptyTurns,
  ),
  lasting(
    'pair-calls',
    templateSays(
      /followed by tool|response to a prec|same number of function|tool_use.{1,40}without.{1,20}tool_result|unexpected.{1,6}tool_use_id|role \W*tool\W* after|tool.call.id.{0,60}not found/,
    ),
    pairCalls,
  ),
  lasting(
    'developer-as-system',
    templateSays(/developer|unexpected message role/, /role|variant/),
    developerAsSystem,
  ),
  lasting(
    'one-system-message',
    templateSays(
      /system/,
      /beginning|at the start|\bfirst\b|only (?:one|a single|once)|at most one|multiple system|more than one|got system|role \W*system\W* (?:is \w+ )?after/,
    ),
    joinSystem,
  ),
  lasting(
    'answer-results',
    templateSays(
      /user\W.{0,30}(?:after|follow)\w* (?:an? |the )?(?:role )?\W*tool|tool.{0,30}followed by.{0,20}assistant/,
    ),
    answerResults,
  ),
  lasting(
    'alternate-roles',
    templateSays(
      /roles?.{0,60}alternat|alternat.{0,60}(?:roles?|user)|(?:successive|consecutive).{0,30}(?:user|assistant|messages)|(?:first.{0,30}message|start with|begin with).{0,40}user/,
    ),
    alternate,
  ),
  lasting(
    'no-system-role',
    templateSays(
      /system\W+(?:role|messages?|prompts?|instructions?)? ?(?:is |are )?(?:not |un)(?:support|allow|enabl)|not support \W*system|developer instruction is not enabled|only user and assistant roles|roles must alternate/,
    ),
    systemAsUser,
  ),
  {
    ...lasting(
      'end-with-user',
      templateSays(
        /expected last role|(?:last|final) (?:message|turn).{0,40}(?:user|assistant)|end with a user|prefill/,
      ),
      endWithUser,
    ),
    undoesPrefill: true,
  },
  lasting('fill-reasoning', missesThoughts, fillReasoning),
];
