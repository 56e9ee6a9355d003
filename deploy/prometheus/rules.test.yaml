# Each test has series that must raise its alert beside series that must not. A value is a minute.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a replica that stays down, but not one that restarts
    interval: 1m
    input_series:
      - { series: 'up{job="understudy", instance="dead"}', values: 1x4 0x10 }
      - { series: 'up{job="understudy", instance="restarted"}', values: 1x4 0 1x10 }
      - { series: 'up{job="other", instance="dead"}', values: 0x15 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyDown", alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyDown", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{job="understudy", instance="dead", severity="critical"}', value: 1 }

  - name: no replica at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x10 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyDown", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{job="understudy", severity="critical"}', value: 1 }

  - name: steady shedding, but not a burst or callers' mistakes
    interval: 1m
    input_series:
      - { series: 'understudy_requests_turned_away_total{code="proxy_overloaded"}', values: 0x9 0+10x20 }
      - { series: 'understudy_requests_turned_away_total{code="queue_full"}', values: 0x2 500x30 }
      - { series: 'understudy_requests_turned_away_total{code="invalid_api_key"}', values: 0+100x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyShedding", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyShedding", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{code="proxy_overloaded", severity="critical"}', value: 1 }

  - name: 94% over two replicas, but not 96%, a lone failure, mistakes or requests turned away
    interval: 1m
    input_series:
      - { series: 'understudy_requests_total{route="bad", outcome="success", instance="a"}', values: 0+50x30 }
      - { series: 'understudy_requests_total{route="bad", outcome="success", instance="b"}', values: 0+44x30 }
      - { series: 'understudy_requests_total{route="bad", outcome="failed", instance="b"}', values: 0x9 0+6x20 }
      - { series: 'understudy_requests_total{route="good", outcome="success"}', values: 0+96x30 }
      - { series: 'understudy_requests_total{route="good", outcome="failed"}', values: 0+4x30 }
      - { series: 'understudy_requests_total{route="good", outcome="client_error"}', values: 0+50x30 }
      - { series: 'understudy_requests_total{route="good", outcome="cancelled"}', values: 0+50x30 }
      - { series: 'understudy_requests_total{route="quiet", outcome="success"}', values: 0x30 }
      - { series: 'understudy_requests_total{route="quiet", outcome="failed"}', values: 0x3 1x27 }
      - { series: 'understudy_requests_total{route="none", outcome="failed"}', values: 0+10x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySuccessRateLow", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySuccessRateLow", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{route="bad", severity="critical"}', value: 1 }

  - name: one stream in 10 slower than 5 s, but not one in 25
    interval: 1m
    input_series:
      - { series: 'understudy_first_token_seconds_bucket{route="slow", le="5"}', values: 0+90x30 }
      - { series: 'understudy_first_token_seconds_bucket{route="slow", le="10"}', values: 0+100x30 }
      - { series: 'understudy_first_token_seconds_bucket{route="slow", le="+Inf"}', values: 0+100x30 }
      - { series: 'understudy_first_token_seconds_bucket{route="quick", le="5"}', values: 0+96x30 }
      - { series: 'understudy_first_token_seconds_bucket{route="quick", le="10"}', values: 0+100x30 }
      - { series: 'understudy_first_token_seconds_bucket{route="quick", le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyFirstTokenSlow", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyFirstTokenSlow", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{route="slow", severity="warning"}', value: 1 }

  - name: compression that keeps 40%, but not 60%
    interval: 1m
    input_series:
      - { series: 'understudy_compression_ratio_sum{route="heavy"}', values: 0+4x30 }
      - { series: 'understudy_compression_ratio_count{route="heavy"}', values: 0+10x30 }
      - { series: 'understudy_compression_ratio_sum{route="light"}', values: 0+6x30 }
      - { series: 'understudy_compression_ratio_count{route="light"}', values: 0+10x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyCompressionHeavy", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyCompressionHeavy", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{route="heavy", severity="warning"}', value: 1 }

  - name: four losses in an hour, but not three that two replicas both saw
    interval: 1m
    input_series:
      - { series: 'understudy_primary_losses_total{route="four", instance="a"}', values: 0x9 1x9 2x9 3x9 4x90 }
      - { series: 'understudy_primary_losses_total{route="three", instance="a"}', values: 0x9 1x9 2x9 3x100 }
      - { series: 'understudy_primary_losses_total{route="three", instance="b"}', values: 0x9 1x9 2x9 3x100 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyPrimaryFlapping", alertstate="firing"})
        eval_time: 35m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyPrimaryFlapping", alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{route="four", severity="warning"}', value: 1 }
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyPrimaryFlapping", alertstate="firing"})
        eval_time: 2h
        exp_samples: []

  - name: a long loss under traffic, but not a short one or an idle route
    interval: 1m
    input_series:
      - { series: 'understudy_off_primary{route="long"}', values: 1x30 }
      - { series: 'understudy_off_primary{route="short"}', values: 1x10 0x20 }
      - { series: 'understudy_off_primary{route="idle"}', values: 1x30 }
      - { series: 'understudy_requests_total{route="long", outcome="success"}', values: 0+5x30 }
      - { series: 'understudy_requests_total{route="short", outcome="success"}', values: 0+5x30 }
      - { series: 'understudy_requests_total{route="idle", outcome="success"}', values: 7x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyPrimaryLost", alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyPrimaryLost", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{route="long", severity="warning"}', value: 1 }

  - name: a dead key between its cooldowns and an unpaid one, but not a throttled one
    interval: 1m
    input_series:
      - { series: 'understudy_keys_resting{provider="a", model="m", reason="auth"}', values: 0x4 1x4 0 0 1x4 0x30 }
      - { series: 'understudy_keys_resting{provider="b", model="m", reason="billing"}', values: 0x4 1x11 0x30 }
      - { series: 'understudy_keys_resting{provider="c", model="m", reason="rate_limit"}', values: 3x45 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyKeyDead", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyKeyDead", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{provider="a", reason="auth", severity="warning"}', value: 1 }
          - { labels: '{provider="b", reason="billing", severity="warning"}', value: 1 }
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyKeyDead", alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: a pool that stays empty, but not one that empties for a moment
    interval: 1m
    input_series:
      - { series: 'understudy_keys_ready{provider="a", model="m"}', values: 2x4 0x10 }
      - { series: 'understudy_keys_ready{provider="b", model="m"}', values: 1x4 0 1x10 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyNoReadyKey", alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyNoReadyKey", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{provider="a", model="m", severity="warning"}', value: 1 }

  - name: 90% of tpm over two replicas or 85% reserved, but not 70% or another limit
    interval: 1m
    input_series:
      - { series: 'understudy_provider_limit{provider="billed", limit="tpm", instance="a"}', values: 1000x20 }
      - { series: 'understudy_provider_limit{provider="billed", limit="tpm", instance="b"}', values: 1000x20 }
      - { series: 'understudy_tokens_total{provider="billed", instance="a"}', values: 0+450x20 }
      - { series: 'understudy_tokens_total{provider="billed", instance="b"}', values: 0+450x20 }
      - { series: 'understudy_provider_limit{provider="reserved", limit="tpm", instance="a"}', values: 1000x20 }
      - { series: 'understudy_provider_limit_used{provider="reserved", limit="tpm", instance="a"}', values: 850x20 }
      - { series: 'understudy_provider_limit{provider="roomy", limit="tpm", instance="a"}', values: 1000x20 }
      - { series: 'understudy_provider_limit_used{provider="roomy", limit="tpm", instance="a"}', values: 700x20 }
      - { series: 'understudy_tokens_total{provider="roomy", instance="a"}', values: 0+700x20 }
      - { series: 'understudy_provider_limit{provider="roomy", limit="rpm", instance="a"}', values: 10x20 }
      - { series: 'understudy_provider_limit_used{provider="roomy", limit="rpm", instance="a"}', values: 10x20 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyTokensNearLimit", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyTokensNearLimit", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{provider="billed", severity="warning"}', value: 1 }
          - { labels: '{provider="reserved", severity="warning"}', value: 1 }

  - name: a drill in its third hour, but not one that ended
    interval: 1m
    input_series:
      - { series: 'understudy_injected_failures_total{route="forgotten", provider="a"}', values: 0+5x150 }
      - { series: 'understudy_injected_failures_total{route="ended", provider="a"}', values: 0+5x60 300x90 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyDrillLeftOn", alertstate="firing"})
        eval_time: 100m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyDrillLeftOn", alertstate="firing"})
        eval_time: 140m
        exp_samples:
          - { labels: '{route="forgotten", provider="a", severity="info"}', value: 1 }

  - name: 92% of a budget, but not 60% that two replicas both report
    interval: 1m
    input_series:
      - { series: 'understudy_budget_usd{client="web"}', values: 50x10 }
      - { series: 'understudy_budget_spent_usd{client="web"}', values: 40+1x10 }
      - { series: 'understudy_budget_usd{client="batch", instance="a"}', values: 50x10 }
      - { series: 'understudy_budget_spent_usd{client="batch", instance="a"}', values: 30x10 }
      - { series: 'understudy_budget_usd{client="batch", instance="b"}', values: 50x10 }
      - { series: 'understudy_budget_spent_usd{client="batch", instance="b"}', values: 30x10 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyBudgetNearlySpent", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyBudgetNearlySpent", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{client="web", severity="warning"}', value: 1 }

  - name: Redis gone for minutes, but not for a moment
    interval: 1m
    input_series:
      - { series: 'understudy_redis_up{instance="a"}', values: 1x4 0x10 }
      - { series: 'understudy_redis_up{instance="b"}', values: 1x4 0 1x10 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyRedisDown", alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyRedisDown", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{instance="a", severity="warning"}', value: 1 }

  - name: a ledger that keeps failing or dropping rows, but not one that was locked once
    interval: 1m
    input_series:
      - { series: 'understudy_ledger_errors_total{instance="full"}', values: 0x9 0+60x10 }
      - { series: 'understudy_ledger_dropped_rows_total{instance="behind"}', values: 0x9 0+60x10 }
      - { series: 'understudy_ledger_errors_total{instance="locked"}', values: 0x2 1x20 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyLedgerFailing", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyLedgerFailing", alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - { labels: '{instance="full", severity="warning"}', value: 1 }
          - { labels: '{instance="behind", severity="warning"}', value: 1 }

  - name: one bug, for a quarter of an hour
    interval: 1m
    input_series:
      - { series: 'understudy_internal_errors_total{instance="a"}', values: 0x4 1x30 }
      - { series: 'understudy_internal_errors_total{instance="b"}', values: 0x35 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyInternalErrors", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyInternalErrors", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{instance="a", severity="warning"}', value: 1 }
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyInternalErrors", alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: half of the callers giving up, but not a few
    interval: 1m
    input_series:
      - { series: 'understudy_requests_abandoned_total{route="hung"}', values: 0+50x20 }
      - { series: 'understudy_requests_total{route="hung"}', values: 0+100x20 }
      - { series: 'understudy_requests_abandoned_total{route="fine"}', values: 0+5x20 }
      - { series: 'understudy_requests_total{route="fine"}', values: 0+100x20 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyCallersGivingUp", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyCallersGivingUp", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{route="hung", severity="critical"}', value: 1 }

  - name: a failed idle probe, but not one whose target has answered since
    interval: 1m
    input_series:
      - { series: 'understudy_idle_probe_failed{route="chat", provider="a", model="m"}', values: 1x10 }
      - { series: 'understudy_idle_probe_failed{route="chat", provider="b", model="m"}', values: 1x2 0x8 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyIdleProbeFailed", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyIdleProbeFailed", alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - { labels: '{route="chat", provider="a", model="m", severity="warning"}', value: 1 }

  - name: a long brown-out, but not a short one
    interval: 1m
    input_series:
      - { series: 'understudy_degraded{route="chat", provider="a", model="m"}', values: 1x30 }
      - { series: 'understudy_degraded{route="chat", provider="b", model="m"}', values: 1x5 0x25 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyTargetDegraded", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyTargetDegraded", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{route="chat", provider="a", model="m", severity="warning"}', value: 1 }

  - name: a refused reload, but not one that was mended at once
    interval: 1m
    input_series:
      - { series: 'understudy_reload_refused{instance="a"}', values: 1x10 }
      - { series: 'understudy_reload_refused{instance="b"}', values: 1 0x10 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyReloadRefused", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyReloadRefused", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{instance="a", severity="warning"}', value: 1 }

  - name: a replica left behind, but not a rollout
    interval: 1m
    input_series:
      - { series: 'understudy_build_info{instance="a", version="1", config_hash="new"}', values: 1x40 }
      - { series: 'understudy_build_info{instance="b", version="1", config_hash="old"}', values: 1x40 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyReplicasDiffer", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudyReplicasDiffer", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{severity="warning"}', value: 1 }
