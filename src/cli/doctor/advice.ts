import type { Reason, Target } from '../../core/index.js';

const CHECK_THE_TARGET = "Even the smallest call was refused. Check the model and the target's params.";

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
    context_overflow: CHECK_THE_TARGET,
    payload_too_large: CHECK_THE_TARGET,
    output_cap: CHECK_THE_TARGET,
    unsupported_parameter: CHECK_THE_TARGET,
    thinking_exhausted: CHECK_THE_TARGET,
    bad_request: CHECK_THE_TARGET,
    content_policy: "The provider's filter refused a greeting. Check its settings.",
  };
  return advice[reason];
}
