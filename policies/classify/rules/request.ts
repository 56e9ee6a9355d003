import { phrases, Q } from '../pattern.js';
import { codes, type Rule } from './rule.js';

export const BAD_OUTPUT: readonly Rule[] = [
  {
    // These quote what the model wrote, which a caller can steer and the echo guard cannot see.
    reason: 'server_error',
    isModelsOwn: true,
    codes: codes`tool_use_failed json_validate_failed output_parse_failed invalid_tool_generation MALFORMED_FUNCTION_CALL`,
    says: phrases`
      failed to parse (?:input at pos|tool call)|error parsing tool call|tool call validation failed
      unexpected tokens remaining in message header|failed to (?:call a function|generate (?:json|tool.?calls?))
      model (?:produced|generated|returned) (?:an? )?(?:invalid|malformed)|invalid tool generation
    `,
  },
  { reason: 'bad_request', codes: codes`invalid_image_url` },
  {
    // Whatever their status, these are about one thread, and its client recovers by sending the whole history.
    reason: 'bad_request',
    codes: codes`thread_not_found thread_already_continued thread_continue_in_flight thread_unsupported_request`,
  },
  {
    // The provider failed to fetch a URL from the request. The rest of the message is that other server's,
    // and may say anything.
    reason: 'bad_request',
    given: { statuses: [400, 422] },
    says: phrases`(?:while|(?:unable|failed) to) (?:download|fetch|retriev)|cannot fetch content|download ~timed out`,
  },
  {
    // Google denies access to a file or a cache that has expired, and the key is not at fault.
    reason: 'bad_request',
    given: { statuses: [403] },
    says: phrases`permission to access the file|CachedContent not found`,
  },
];

/** One target's own limits on a request that is sound. They come early, since some have a status that blames the key. */
export const TARGETS_LIMITS: readonly Rule[] = [
  { reason: 'upstream_rate_limit', codes: codes`schema_compilation_rate_limit_exceeded` },
  {
    reason: 'unsupported_parameter',
    codes: codes`organization_url_fetch_disabled organization_media_urls_disabled claude_code_version_too_old`,
  },
  {
    reason: 'unsupported_parameter',
    given: { statuses: [200, 400, 422, 500] },
    says: phrases`
      (?:schemas?|grammar)(?: is| are)? too (?:large|complex|big|deep)|too many (?:states|optional parameters|strict tools)
      too many parameters with (?:union|type arrays)|too much branching|grammar compilation timed out
      (?:maximum|max|allowed) nesting (?:depth|level)|levels of nesting|(?:recursive|circular) (?:schema|reference|\$ref)
      (?:one|any|all)Of…(?:at the top.level|not (?:supported|permitted))|input_schema does not support
      (?:at most|maximum(?: of)?|more than|up to) \d{1,4} (?:tools|functions|function declarations|images)
      ${Q}(?:tools|functions)${Q} ?: (?:array too long|maximum number of items)|too many (?:tools|functions|images)
      failed to parse grammar|schema conversion failed
      (?:flavou?red|dialect of|subset of|variant of) (?:json )?schema|conflicting keywords|\$ref expansion
      (?:keyword|\$ref|\$defs)${Q} ~(?:is|are) not (?:allowed|permitted|implemented)
      ^invalid beta flag|unexpected value…for the ${Q}anthropic-beta
      (?:tools\.\d{1,4}|\.source): input tag ${Q}(?:\w{1,40}_\d{8}|url|file)${Q} found using
    `,
  },
  {
    // Only the vendor that made a signature can verify it, and a gateway may have switched vendors since.
    reason: 'unsupported_parameter',
    given: { statuses: [200, 400] },
    says: phrases`(?:corrupted|invalid) thought.signature|thought.signature is (?:corrupted|invalid|not valid)`,
  },
];

export const MODERATION: readonly Rule[] = [
  {
    reason: 'content_policy',
    codes: codes`
      content_filter content_filtered content_policy_violation ResponsibleAIPolicyViolation moderation_blocked
      data_inspection_failed sensitive_words_detected SensitiveContentDetected InputTextSensitiveContentDetected
      OutputTextSensitiveContentDetected InputImageSensitiveContentDetected PROHIBITED_CONTENT prompt_blocked
      cyber_policy bio_policy off_topic censorship_blocked image_content_policy_violation
      PUBLIC_ERROR_UNSAFE_GENERATION PUBLIC_ERROR_UNSAFE_CONTENT
    `,
    says: phrases`
      content (?:management|filtering|moderation|safety|usage) polic|content[ _]?policy ?violation
      (?:violat\w{1,4}|against|blocked by|due to) ~(?:(?:usage|content|safety) (?:polic|guideline)|content filter|safety (?:system|filter|reasons))
      (?:was|been|is) flagged|requires moderation|rejected ~safety system|for safety reasons
      (?:inappropriate|prohibited|unsafe|sensitive|harmful) (?:content|words?|information)|PROHIBITED_CONTENT
      (?:blocked|rejected) by (?:\w{1,12} )?(?:guardrail|moderation|safety)|content you provided ~is blocked
      content exists risk|considered high risk|(?:input|output) (?:new_)?sensitive
      (?:prompt|content|output|response) (?:was |is |has been )?(?:blocked|filtered)
      敏感|不安全|内容违规|违规内容|内容审核|不合规
    `,
    // An account that was closed for a policy violation is described in the same words, but is a dead key.
    unless: {
      statuses: [401],
      codes: codes`access_terminated account_deactivated`,
      says: phrases`(?:access|account) (?:was |has been )?(?:terminated|suspended|banned)|resource has been temporarily blocked`,
    },
  },
];

export const MISSING_MODEL: readonly Rule[] = [
  {
    // This 404 is about an id in the request, and not about the model.
    reason: 'bad_request',
    given: { statuses: [404] },
    says: phrases`\b(?:item|response|file|conversation|container) with id`,
  },
  {
    reason: 'unsupported_parameter',
    says: phrases`no endpoints found that (?:support|can handle)`,
  },
  {
    reason: 'model_not_found',
    codes: codes`
      model_not_found model_not_available model_not_supported model_decommissioned model_deprecated invalid_model
      unknown_model unavailable_model unsupported_api_for_model DeploymentNotFound InvalidEndpointOrModel.NotFound
      OperationNotSupported dedicated_endpoint_not_running
    `,
    says: phrases`
      \b(?:model|deployment)(?: name| id| identifier)?:?(?: (?![a-z]{3,20} )\S{1,120}| [a-z]{3,20}(?= (?:not|does|is not)))?(?: is| was| has been| has)? (?:not found|does ?n[o']t exist|not exist|invalid|decommissioned|deprecated|retired|discontinued|no longer|not (?:loaded|downloaded)|reached the end|(?:not (?:available|support|supported)|disabled)(?:\.|$))
      (?:unknown|invalid|unsupported|no such|not a valid|not found the|(?:not|n't|unable to) find(?: the)?) model\b(?! (?:architecture|output|response))
      \bmodels/\S{1,120} is not found
      unexpected model name|\bendpoint(?: for \S{1,120})? is (?:not running|paused|stopped|offline)
      no (?:endpoints found|models? (?:are |is )?loaded|allowed providers|available channels?|healthy deployments)
      not support (?:chat|generate)$|not work with the specified model|is not servable|too large to be loaded|unexpected endpoint
      not a chat model|only supported in v1/responses|not supported in the v1/|on-demand throughput isn
      supported (?:api )?model names|not supported by any provider|has no (?:available )?providers?\b|model is not supported when using
      模型不存在|不存在的模型|可用渠道|模型.{0,40}(?:已下线|不存在)
    `,
  },
];

/** Another model or provider would take what this one refuses. */
export const UNSUPPORTED: readonly Rule[] = [
  {
    reason: 'bad_request',
    unless: { statuses: [401, 403, 502, 503, 504] },
    says: phrases`invalid schema|unsupported (?:image|mime|media|file)|json schema is invalid|invalid (?:base64|image)\b|at the same time is not`,
  },
  {
    reason: 'unsupported_parameter',
    unless: {
      statuses: [401, 403, 405, 415, 502, 503, 504, 505],
      says: phrases`\b(?:cuda|rocm|vulkan|runner)\b|(?:load|loading) model`,
    },
    codes: codes`unsupported_parameter unsupported_value unknown_parameter extra_forbidden UnsupportedParamsError`,
    says: phrases`
      \bunsupported\b|(?:not|n't) (?:currently |yet )?support|only supported|only supports?\b|(?:not|n't) accept the (?:parameter|field)
      (?:unknown|unrecognized|unexpected)(?: request| keyword)? (?:parameter|argument|field|name|key|propert)
      unknown variant ${Q}(?:developer|image_url|input_audio|file|json_schema)
      content(?:\[\d{1,4}\])?: unknown variant|(?:enabled|available) only (?:for|in|with)|^cannot use \w{1,30} with
      extra (?:inputs|fields|parameters) (?:are )?not (?:permitted|allowed)|extraneous key|additional properties are not allowed
      is not (?:enabled|available) (?:for|on|with)|model only works in|must be [\d.]{1,5} for|is deprecated for|is (?:currently )?unavailable now|is not a multimodal model
      cannot both be|may not be enabled when|only [\d.]{1,5} is allowed|may only be set to|only the default
      requires --|requires ${Q}--|must be set to false for non-streaming
      不支持
    `,
  },
];

/** The codes by which a provider says that the request is wrong. */
export const CALLERS_MISTAKE = codes`invalid_request_error invalid_request BadRequestError INVALID_ARGUMENT ValidationException invalid_parameter_error InvalidParameter invalid_prompt`;

/** The caller's mistake, though the status blames the server or says nothing. */
export const MALFORMED: readonly Rule[] = [
  {
    reason: 'bad_request',
    given: { statuses: [200, 500] },
    codes: CALLERS_MISTAKE,
    says: phrases`
      invalid (?:params?|parameters?|request|arguments?|message|role|tool|content type|type for)\b|validation errors? for|input validation error
      roles must alternate|jinja|json\.exception|failed to parse (?:messages|tools)
      参数(?:错误|非法|有误)
    `,
  },
];
