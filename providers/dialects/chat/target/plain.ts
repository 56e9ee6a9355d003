// Chat's part in the plain form.
import type { Body, PlainDialect } from '../../../../src/core/index.js';
import { says, templateSays, UNWANTED } from './complaints.js';

const CALL_ID = /tool.?(?:calls?|use)\W{0,4}(?:\d+\W{1,4})?_?ids?\b/;
const EMPTY = /empty|blank|whitespace|at least (?:1|one)|minimum (?:length|number)|too.short/;
const INVALID =
  /invalid|unknown|unsupported|not (?:\w+ )?(?:support|allow|valid|match)|should be|must be|one of/;

const wantsString = templateSays(
  /content|concatenate/,
  /(?:be|expected|valid|only|type) (?:a |of type )?\W?str/,
);
const refusesEmptyTurn = says(
  new RegExp(
    `${EMPTY.source}|either content or|content or tool.calls|got null|content\\W+(?:field )?(?:is )?required`,
  ),
  /content|text|assistant|user|parts/,
);

function withOtherLimitName(body: Body): Body {
  return body.with({
    max_tokens: body.get('max_completion_tokens'),
    max_completion_tokens: body.get('max_tokens'),
  });
}

export const plain: PlainDialect = {
  edits: {
    stream_options: (body) => body.with({ stream_options: undefined }),
    limit_name: withOtherLimitName,
  },
  // Of those that match, the first that changes the request is tried. So the mildest comes first.
  refusals: [
    [
      templateSays(
        INVALID,
        /\b(?:thinking|reasoning)\b|content(?:\W+\d*\W*| part | item )type|type of content/,
        /content|part|'text'/,
      ),
      'rewrite',
    ],
    [says(/tool.calls/, EMPTY), 'rewrite'],
    [templateSays(/arguments|tool_use\.input/, /json|dictionary/), 'rewrite'],
    [templateSays(/developer|unexpected message role/, /role|variant/), 'rewrite'],
    [
      templateSays(
        /followed by tool|response to a prec|same number of function|tool_use.{1,40}without.{1,20}tool_result|unexpected.{1,6}tool_use_id|role \W*tool\W* after|tool.call.id.{0,60}not found/,
      ),
      'rewrite',
    ],
    [wantsString, 'rewrite'],
    [wantsString, 'empty_content', 'cache_marks'],
    [refusesEmptyTurn, 'rewrite'],
    [refusesEmptyTurn, 'empty_content'],
    [says(CALL_ID, /too.long|length|at most|pattern|char|exceed|\{9\}/), 'call_ids'],
    [
      templateSays(
        /system/,
        /beginning|at the start|\bfirst\b|only (?:one|a single|once)|at most one|multiple system|more than one|got system|role \W*system\W* (?:is \w+ )?after/,
      ),
      'system_turns',
      'rewrite',
    ],
    [
      templateSays(
        /user\W.{0,30}(?:after|follow)\w* (?:an? |the )?(?:role )?\W*tool|tool.{0,30}followed by.{0,20}assistant|roles?.{0,60}alternat|alternat.{0,60}(?:roles?|user)|(?:successive|consecutive).{0,30}(?:user|assistant|messages)|(?:first.{0,30}message|start with|begin with).{0,40}user/,
      ),
      'system_turns',
      'media_in_results',
      'user_after_results',
      'rewrite',
    ],
    [
      templateSays(
        /system\W+(?:role|messages?|prompts?|instructions?)? ?(?:is |are )?(?:not |un)(?:support|allow|enabl)|not support \W*system|developer instruction is not enabled|only user and assistant roles|roles must alternate/,
      ),
      'system_role',
    ],
    [
      templateSays(
        /expected last role|(?:last|final) (?:message|turn).{0,40}(?:user|assistant)|end with a user|prefill/,
      ),
      'prefill',
    ],
    [says(/anyof|oneof|allof|union/, /top.level|root|parent/), 'schema_unions'],
    [says(/additional.?properties|boolean schema/, UNWANTED), 'schema_keywords'],
  ],
};
