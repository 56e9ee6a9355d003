import { isCloud, type Provider, type Reason, type Target } from '../../core/index.js';

const CHECK_THE_TARGET = "Even the smallest request was refused. Check the model and the target's params.";

const SIGN_IN = {
  file: "Fix the provider's key_file.",
  command: "Fix the provider's key_command.",
  aws: 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a `profile`, or run `aws sso login`.',
  google: 'Set `credentials`, or run `gcloud auth application-default login`.',
  entra: 'Check `tenant_id`, `client_id` and `client_secret`, or run `az login`.',
};
const ROLES = {
  aws: 'Allow this identity bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream, and enable the model.',
  google: 'Give this identity the role Vertex AI User, and enable the API and the model in the project.',
  entra: 'Give this identity the role Cognitive Services OpenAI User on the resource.',
};
const MODEL_NAMES: Readonly<Record<string, string>> = {
  bedrock:
    'Check the model id and the region. Newer models need an inference profile, such as us.MODEL or global.MODEL.',
  vertex: 'Check the model, the project and the location, and enable the model in Model Garden.',
};

export const signInAdvice = ({ keySource }: Provider): string | undefined =>
  keySource && SIGN_IN[keySource.kind];

function cloudAdvice(reason: Reason, { type, keySource }: Provider): string | undefined {
  if (reason === 'model_not_found') return MODEL_NAMES[type];
  if (!isCloud(keySource) || (reason !== 'auth' && reason !== 'forbidden')) return undefined;
  // Azure answers 401 to a good token that lacks a role.
  return (reason === 'auth' && keySource.kind !== 'entra' ? SIGN_IN : ROLES)[keySource.kind];
}

export function adviceFor(reason: Reason, { provider }: Target): string {
  const advice: Record<Reason, string> = {
    auth: provider.keys[0]?.secret ? 'Replace this key.' : 'Give this provider a key.',
    billing: "Add credit to this key's account, or raise its spending limit.",
    forbidden: 'Give this key access to the model, or remove the key.',
    rate_limit: "Try again shortly. If it lasts, raise the account's limits.",
    upstream_rate_limit: "The model's own host is throttling. Try again later.",
    model_not_found: "Check the model's name and the provider's base_url.",
    connection: `Check base_url, and that ${provider.origin} can be reached.`,
    tls: "Check base_url's scheme. For a private certificate, set `ca`.",
    timeout: 'Check base_url and the network, or raise --timeout.',
    overloaded: 'The provider is overloaded. Try again later.',
    server_error: 'Try again later. If it lasts, check base_url and type.',
    empty_reply: "Check that base_url is the API's root, and the provider's type.",
    no_answer: CHECK_THE_TARGET,
    repetition: CHECK_THE_TARGET,
    leaked_tool_call: CHECK_THE_TARGET,
    malformed_tool_call: CHECK_THE_TARGET,
    context_overflow: CHECK_THE_TARGET,
    payload_too_large: CHECK_THE_TARGET,
    reply_too_large: CHECK_THE_TARGET,
    output_cap: CHECK_THE_TARGET,
    unsupported_parameter: CHECK_THE_TARGET,
    thinking_exhausted: CHECK_THE_TARGET,
    unproven_join: CHECK_THE_TARGET,
    bad_request: CHECK_THE_TARGET,
    content_policy: "The provider's filter refused a greeting. Check its settings.",
  };
  return cloudAdvice(reason, provider) ?? advice[reason];
}
