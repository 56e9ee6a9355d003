// The nearest equivalent of each LiteLLM setting that has no exact one.
import type { Note } from './notes.js';

type Advice = Omit<Note, 'place'>;
type Table = [names: RegExp, advice: string][];

/** The settings that are known to be harmless. Any other, listed below or not, is told of first. */
const MINOR: Table = [
  [
    /^(database_connection_\w+|disable_(error|spend)_logs|proxy_batch_write_at|store_prompts_in_spend_logs|maximum_spend_logs_\w+)$/,
    'There is no database. Spend goes to the `ledger`.',
  ],
  [
    /^(set_verbose|(detailed_)?debug(_level)?|json_logs|log_level|turn_off_message_logging|redact_\w+|langfuse_\w+)$/,
    'The log is JSON, with no prompts. `--log-level` sets how much of it there is.',
  ],
  [/^alert(ing_\w+|_types|_to_webhook_url)$/, 'Set `notify` to a webhook URL.'],
  [/^extra_spend_tag_headers$/, 'Spend is reported by client, end user and session.'],
  [/^modify_params$/, 'A history that a target would refuse is always mended.'],
  [
    /^(background_)?health_check\w*$/,
    'Health is learned from traffic. `understudy doctor` tries every target.',
  ],
  [/^(description|id|telemetry|supports_\w+|ui_access_mode)$/, 'It has no effect here.'],
  [/^max_(output_)?tokens$/, "A model's limit on its answer is learned from its errors."],
];

const MAJOR: Table = [
  [
    /^(database_|store_model_in_db)/,
    'There is no database. Add its models to `routes`, and its keys to `clients`.',
  ],
  [
    /^custom_auth|jwt|sso/,
    'No code of yours runs here. Set up `clients`, or authenticate in a proxy in front.',
  ],
  [
    /^routing_strategy/,
    'A group shares its load by `weight`, and a slow target is passed by itself (`slow`).',
  ],
  [/end_user/, 'Cap each end user with `per_user` on a client.'],
  [
    /budget/,
    'It is not enforced. Give a client `budget: { usd, per }`, with `per` a day, a week or a month.',
  ],
  [
    /[rt]pm|parallel/,
    'It is not enforced. Set `rpm`, `tpm` or `max_concurrent` on a provider, or limit a client.',
  ],
  [/^timezone$/, 'Budgets and reports go by UTC.'],
  [
    /^user_header/,
    'That header is not read. Have callers send `x-understudy-user`, or no limit on a user holds.',
  ],
  [
    /guardrail|banned|blocked|moderation|injection|^polic/,
    'It is not checked. Put the check behind a `guard`.',
  ],
  [/^(num_|max_)?retries$|retry_policy|allowed_fails|cooldown/, 'Set `retry` and `breaker` on the route.'],
  [/^allowed_ips$/, 'It is not enforced. Use a firewall, or a proxy in front.'],
  [/^environment_variables$/, 'Put them in `.env`, beside the config.'],
  [/^include$/, 'Those files were not read. Join them, and import the whole.'],
  [/cost/, '`price` is by the token. Any other request is marked unpriced.'],
  [/^(access_groups|team_id)$/, "Every client may use this model. List a client's `routes`."],
  [/^mock_/, 'Requests now reach the provider. Use `chaos` on a target to rehearse a failure.'],
  [/^aws_/, "Put it in an AWS profile, and name that as the provider's `profile`."],
];

const lookUp = (table: Table, name: string) => table.find(([names]) => names.test(name))?.[1];

export function adviceFor(name: string): Advice {
  const minor = lookUp(MINOR, name);
  return minor
    ? { advice: minor, isMinor: true }
    : { advice: lookUp(MAJOR, name) ?? 'There is no equivalent.' };
}

/** A callback may mask, block or limit requests, so only the known tracers are harmless. */
export function adviceForCallback(name: string): Advice {
  return /^(?:langfuse|otel|arize|datadog|langsmith|logfire)\w*$/.test(name)
    ? { advice: 'Set `OTEL_EXPORTER_OTLP_ENDPOINT` to send it traces.', isMinor: true }
    : {
        advice:
          'It no longer runs. Put a check behind a `guard`. To watch, read the log, the ledger or the traces.',
      };
}
