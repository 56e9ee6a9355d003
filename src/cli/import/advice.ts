// The nearest equivalent of each LiteLLM setting that has no exact one.

const ADVICE: [names: RegExp, advice: string][] = [
  [
    /^(database_|store_model_in_db|disable_(error|spend)_logs|proxy_batch_write)/,
    'There is no database. Keys and budgets go under `clients`, and spend in the `ledger`.',
  ],
  [
    /^custom_auth|jwt|^ui_|sso/,
    'No code of yours runs here. List keys under `clients`, or authenticate in a proxy in front.',
  ],
  [
    /^(routing_strategy|enable_tag_filtering|tags)/,
    'A group shares its load by `weight`, and a slow target is passed by itself (`slow`).',
  ],
  [/end_user/, 'Budgets belong to `clients`. `understudy usage --by user` reports on end users.'],
  [/budget/, 'Give a client `budget: { usd, per }`, with `per` a day, a week or a month.'],
  [/^timezone$/, 'Budgets and reports go by UTC.'],
  [/^user_header|spend_tag/, 'Have callers send `x-understudy-user`, or the `user` field of the request.'],
  [/^alert/, 'Set `notify` to a webhook URL.'],
  [/^guardrails$/, 'There are none. Run them in the caller, or in a proxy in front.'],
  [/verbose|^debug|log/, 'The log is JSON, with no prompts. `--log-level` sets how much of it there is.'],
  [/^modify_params$/, 'A history that a target would refuse is always mended.'],
  [/^(num_|max_)?retries$|retry_policy|allowed_fails|cooldown/, 'Set `retry` and `breaker` on the route.'],
  [/^allowed_ips$/, 'Use a firewall, or a proxy in front.'],
  [/^environment_variables$/, 'Put them in `.env`, beside the config.'],
  [/^include$/, 'Join the files, and import the whole.'],
  [/health_check/, 'Health is learned from traffic. `understudy doctor` tries every target.'],
  [/cost/, '`price` is by the token. Any other call is marked unpriced.'],
  [/^(access_groups|team_id)$/, "List a client's `routes`."],
  [/^mock_/, 'Use `chaos` on a target to rehearse a failure.'],
  [/^aws_/, "Put it in an AWS profile, and name that as the provider's `profile`."],
  [/^(description|id)$/, 'It has no effect here. Keep it as a comment.'],
  [/^(max_)?(input_|output_)?tokens$/, "A model's limit on its answer is learned from its errors."],
];

export const adviceFor = (name: string): string =>
  ADVICE.find(([names]) => names.test(name))?.[1] ?? 'There is no equivalent.';

export function adviceForCallback(name: string): string {
  return /langfuse|otel|arize|datadog|langsmith|logfire/i.test(name)
    ? 'Set `OTEL_EXPORTER_OTLP_ENDPOINT` to send it traces.'
    : 'No code of yours runs here. Read the log, the ledger or the traces, or embed the proxy with an `observer`.';
}
