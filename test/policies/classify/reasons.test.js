import { describe, expect, it } from 'vitest';
import { classify } from '../../../policies/classify/index.js';
import { Body, detected } from '../../../src/core/index.js';
import { error, judge, NOW } from './support.js';

/** Status, message and code, by the reason they should get. Many have a status or a word that misleads. */
const CASES = {
  rate_limit: [
    [403, 'You are over the concurrent request limit.', 'permission_error'],
    [429, ''],
    [429, 'You have exceeded the rate limit. Add a payment method or purchase credits to raise it.'],
    [429, 'Limited to 40 requests per day. Add credits for more.'],
    [429, 'You exceeded your current quota.', 'RESOURCE_EXHAUSTED'],
    [429, 'Allocated quota exceeded.', 'insufficient_quota'],
    [429, 'Too many tokens this hour.'],
    [200, 'qps request limit reached'],
    [500, 'Slow down.', 'ThrottlingException'],
    [400, '请求过于频繁'],
  ],
  upstream_rate_limit: [
    [429, 'No.', 'schema_compilation_rate_limit_exceeded'],
    [429, 'The upstream service refused: rate limit exceeded.'],
    [429, 'All credentials for this model are cooling down'],
  ],
  billing: [
    [429, 'No.', 'contract_spend_limit_reached'],
    [429, 'This model does not have a free quota tier. See /gemini-api/docs/rate-limits'],
    [402, 'No.'],
    [429, 'Sorry.', 'project_spend_limit_exceeded'],
    [429, 'This project has exceeded its monthly spending cap.', 'RESOURCE_EXHAUSTED'],
    [400, 'The credit balance is too low for this call.'],
    [403, 'Your payment is past due.'],
    [412, 'Account acme is suspended after reaching the monthly spending limit.'],
    [401, '该令牌额度已用尽'],
  ],
  auth: [
    [400, 'No.', 'organization_on_hold'],
    [401, 'Such tokens are not allowed for this organization.', 'authentication_error'],
    [403, 'You are no longer a member of the organization.'],
    [403, 'Your project was denied access.'],
    [403, 'Access terminated. Write to support.'],
    [403, 'That API key is currently suspended.'],
    [403, 'Authentication is disabled for keys here.'],
    [400, 'Invalid Authorization header.'],
    [400, 'Provide a valid API key to go on.'],
    [401, 'Who are you?'],
    [401, 'This kind of authentication is not supported.'],
    [400, 'API key expired.'],
    [403, 'Your API key was reported as leaked.'],
    [429, 'Your access was terminated for violating the usage policy.'],
    [200, 'Access token invalid'],
  ],
  forbidden: [
    [400, 'No.', 'cmek_key_disabled'],
    [429, 'Extra usage is required for this window.', 'rate_limit_error'],
    [400, 'Fill out the use-case form first.'],
    [500, 'Your tier does not support this model.'],
    [400, 'Such models are not enabled for your account.'],
    [400, 'An organization policy constraint rules this model out.'],
    [404, 'All providers have been ignored in your settings.'],
    [403, 'The resource has been temporarily blocked under our content policy.'],
    [403, 'No.'],
    [403, 'Project p does not have access to model m', 'model_not_found'],
    [404, 'Your organization must be verified first.', 'model_not_found'],
    [400, 'The free tier is not available in your country. Please enable billing.'],
    [401, 'Missing scopes: model.request'],
    [429, 'Your plan does not include this model.'],
  ],
  overloaded: [
    [429, 'Demand is very high.', 'rate_limit_error'],
    [503, ''],
    [503, 'Too many requests.'],
    [429, 'We are seeing high traffic.'],
    [500, 'Model is overloaded'],
    [200, 'Try later.', 'overloaded_error'],
    [429, '系统繁忙'],
  ],
  server_error: [
    [400, 'Invalid request: the KV transfer to the decode worker failed.', 'BadRequestError'],
    [403, 'It did not work.', 'server_error'],
    [503, 'The upstream request failed.'],
    [400, 'Model was unloaded.'],
    [400, 'Failed to load the model: out of memory.'],
    [500, 'Oops.'],
    [200, 'Something broke.'],
    [503, 'no healthy upstream'],
    [500, 'CUDA error: operation not supported'],
    [500, 'error loading model: unsupported model architecture'],
    [400, 'The model has crashed.'],
  ],
  timeout: [
    [504, ''],
    [500, 'Deadline exceeded'],
    [200, 'The stream timed out.'],
  ],
  model_not_found: [
    [400, 'That model has no provider.'],
    [400, 'The endpoint for acme/m-1 is stopped.'],
    [400, 'Unexpected model name.'],
    [404, ''],
    [404, 'The model `m` does not exist or you do not have access to it.'],
    [404, 'models/m-1 is not found, or is not supported for this method.'],
    [400, 'The model `m-1` has been decommissioned and is no longer supported.'],
    [500, 'model "m" not found'],
    [503, '该模型无可用渠道'],
  ],
  context_overflow: [
    [401, 'Your tier is limited to 128K context. Upgrade for more.', 'authentication_error'],
    [200, 'Token limit.'],
    [400, 'prompt: expected maxLength: 20000, actual: 20001'],
    [400, 'Stopped: context_overflow'],
    [400, 'Your input exceeds the context window.'],
    [400, 'Too big.', 'context_length_exceeded'],
    [500, 'Context size has been exceeded.'],
    [400, 'There are more tokens than we can take: shorten the prompt.'],
    [400, '输入内容超长'],
  ],
  payload_too_large: [
    [413, ''],
    [413, 'Request too large for m on tokens per minute: Limit 100, Requested 900.', 'rate_limit_exceeded'],
    [400, 'image exceeds 5 MB maximum'],
  ],
  output_cap: [[400, 'max_tokens exceeds the limit']],
  unsupported_parameter: [
    [400, 'parameters is not in our subset of JSON Schema.', 'invalid_request_error'],
    [400, 'input_schema does not support a union here.'],
    [400, 'The compiled grammar is too large.', 'invalid_request_error'],
    [400, 'That schema has too many states.', 'INVALID_ARGUMENT'],
    [400, "Invalid schema for function 'f': it must not have 'oneOf' at the top level."],
    [400, "Invalid 'tools': array too long."],
    [400, 'Corrupted thought signature.'],
    [403, 'No.', 'organization_media_urls_disabled'],
    [400, 'messages[2].content: unknown variant `video`'],
    [400, 'Schemas are enabled only for later versions.'],
    [500, 'Cannot use grammar with tools'],
    [400, 'm does not support tools'],
    [500, 'image input is not supported'],
    [400, 'messages[0].role: unknown variant `developer`'],
    [404, 'No endpoints found that support image input'],
  ],
  bad_request: [
    [400, 'name: expected maxLength: 64, actual: 65'],
    [403, 'No permission to access the file f1.', 'PERMISSION_DENIED'],
    [400, 'Nope.'],
    [400, 'Invalid token id in logit_bias'],
    [400, 'Invalid temperature: expected a value <= 2.'],
    [400, 'max_tokens must be at least 1.'],
    [400, 'max_tokens must be greater than the budget. See /docs#max-tokens-and-context-window-size'],
    [400, 'Error while downloading the image: 429 Too Many Requests'],
    [404, "Item with id 'rs_1' not found."],
    [500, 'Conversation roles must alternate.'],
    [200, 'Nope.', 'invalid_request_error'],
  ],
  content_policy: [
    [400, 'Invalid argument.', 'PUBLIC_ERROR_UNSAFE_CONTENT'],
    [400, 'Nope.', 'content_policy_violation'],
    [403, 'Your input was flagged for "violence".'],
    [500, 'output new_sensitive'],
    [400, '内容包含敏感信息'],
  ],
};

describe.each(Object.entries(CASES))('%s', (reason, cases) => {
  it.each(cases)('is the reason for a %i that says "%s"', (status, message, code) => {
    expect(judge(status, error(message, { code })).reason).toBe(reason);
  });
});

it('reads an explanation that was put in `param`', () => {
  expect(judge(400, error('Wrong.', { param: 'max_tokens must be <= 900' }))).toMatchObject({
    reason: 'output_cap',
    outputCap: 900,
  });
});

it('says that a redirect is one', () => {
  expect(judge(307, '')).toMatchObject({
    reason: 'server_error',
    message: expect.stringContaining('redirect'),
  });
});

it.each([
  ['ECONNREFUSED', 'connection'],
  ['ENOTFOUND', 'connection'],
  ['UND_ERR_SOCKET', 'connection'],
  ['ERR_SSL_DECRYPTION_FAILED_OR_BAD_RECORD_MAC', 'connection'],
  ['UND_ERR_CONNECT_TIMEOUT', 'timeout'],
  ['ETIMEDOUT', 'timeout'],
  ['DEPTH_ZERO_SELF_SIGNED_CERT', 'tls'],
  ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'tls'],
  ['ERR_SSL_WRONG_VERSION_NUMBER', 'tls'],
])('takes the network fault %s for %s', (code, reason) => {
  expect(classify({ kind: 'network', code, message: 'x' }, Body.of({}), NOW)).toMatchObject({
    reason,
    message: 'x',
    quotesRequest: false,
  });
});

it("keeps the reason of the relay's own finding", () => {
  expect(classify(detected('empty_reply', 'x'), Body.of({}), NOW)).toEqual({
    reason: 'empty_reply',
    message: 'x',
    quotesRequest: false,
  });
});

it("passes on that a fault is the model's own", () => {
  expect(classify({ ...detected('empty_reply', 'x'), isModelsOwn: true }, Body.of({}), NOW).isModelsOwn).toBe(
    true,
  );
});

it('calls a refusal a guess when no rule knows it and the provider does not blame the caller', () => {
  expect(judge(400, error('Computer says no.'))).toMatchObject({ reason: 'bad_request', isGuess: true });
  expect(judge(400, error('Computer says no.', { type: 'invalid_request_error' })).isGuess).toBeUndefined();
  expect(judge(400, error('Invalid base64 data.')).isGuess).toBeUndefined();
  expect(judge(500, error('Computer says no.')).isGuess).toBeUndefined();
});

it.each([
  [400, 'No.', 'tool_use_failed'],
  [400, 'No.', 'json_validate_failed'],
  [500, 'error parsing tool call: invalid api key'],
  [424, 'The model produced invalid content.'],
])("blames the model's own output for a %i that says %s", (status, message, code) => {
  expect(judge(status, error(message, { code }))).toMatchObject({
    reason: 'server_error',
    isModelsOwn: true,
  });
});

it("holds nothing that a gateway's supplier says against the key or the caller", () => {
  const from = (code, said) =>
    judge(
      code,
      error('Provider returned error', {
        code,
        metadata: { provider_name: 'Acme', raw: JSON.stringify(said) },
      }),
    );
  expect(from(401, error('Invalid API key.')).reason).toBe('upstream_rate_limit');
  expect(from(402, error('Insufficient balance.')).reason).toBe('upstream_rate_limit');
  expect(from(400, error('No.', { type: 'invalid_request_error' })).isGuess).toBe(true);
});

it('reads a truncated error by its start and status, wherever it was cut', () => {
  const whole = JSON.stringify({
    error: { message: 'The prompt is too long', input: ['invalid api key', 'é\\"\u0001'], n: 12, ok: true },
  });
  for (let end = whole.indexOf('long') + 4; end < whole.length; end++) {
    expect(judge(400, whole.slice(0, end))).toMatchObject({
      reason: 'context_overflow',
      message: 'The prompt is too long',
    });
  }
  const echoed = judge(400, JSON.stringify(error(`Bad: ${'la '.repeat(50_000)}`)).slice(0, 100_000));
  expect([echoed.reason, echoed.isGuess, echoed.message.slice(0, 7)]).toEqual([
    'bad_request',
    undefined,
    'Bad: la',
  ]);
});

it('says that a 404 had no body', () => {
  expect(judge(404, '').message).toMatch(/404 with no message.*base_url/);
});
