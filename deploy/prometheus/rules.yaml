# docs/alerts.md says what to do about each. To test: promtool test rules *.test.yaml
groups:
  - name: understudy-callers
    rules:
      - alert: UnderstudyDown
        expr: up{job="understudy"} == 0 or absent(up{job="understudy"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'The proxy cannot be scraped{{ with $labels.instance }} at {{ . }}{{ end }}.'
          runbook: docs/alerts.md#understudydown

      - alert: UnderstudyShedding
        expr: |
          sum by (code) (rate(understudy_requests_turned_away_total{code=~"proxy_overloaded|queue_full"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'The proxy is turning away {{ $value | printf "%.2f" }} requests a second with {{ $labels.code }}.'
          runbook: docs/alerts.md#understudyshedding

      # The route "none" holds only requests that were turned away, so its rate is always 0.
      - alert: UnderstudySuccessRateLow
        expr: |
          sum by (route) (rate(understudy_requests_total{route!="none", outcome="success"}[5m]))
            / sum by (route) (rate(understudy_requests_total{outcome=~"success|failed"}[5m])) < 0.95
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Only {{ $value | humanizePercentage }} of requests on {{ $labels.route }} succeed.'
          runbook: docs/alerts.md#understudysuccessratelow

      - alert: UnderstudyCallersGivingUp
        expr: |
          sum by (route) (rate(understudy_requests_abandoned_total[5m]))
            / sum by (route) (rate(understudy_requests_total[5m])) > 0.2
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of callers on {{ $labels.route }} give up unanswered.'
          runbook: docs/alerts.md#understudycallersgivingup

      - alert: UnderstudyFirstTokenSlow
        expr: histogram_quantile(0.95, sum by (route, le) (rate(understudy_first_token_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'One stream in 20 on {{ $labels.route }} waits over {{ $value | humanizeDuration }} for its first token.'
          runbook: docs/alerts.md#understudyfirsttokenslow

      - alert: UnderstudyCompressionHeavy
        expr: |
          sum by (route) (rate(understudy_compression_ratio_sum[15m]))
            / sum by (route) (rate(understudy_compression_ratio_count[15m])) < 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Compression on {{ $labels.route }} keeps only {{ $value | humanizePercentage }} of a prompt.'
          runbook: docs/alerts.md#understudycompressionheavy

  - name: understudy-providers
    rules:
      # Every replica counts the same loss. increase() extrapolates, so 3 would read as a little more.
      - alert: UnderstudyPrimaryFlapping
        expr: round(max by (route) (increase(understudy_primary_losses_total[1h]))) > 3
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.route }} lost its primary {{ $value }} times in an hour.'
          runbook: docs/alerts.md#understudyprimaryflapping

      # With no requests there is no probe, and a breaker stays open however well the provider is.
      - alert: UnderstudyPrimaryLost
        expr: |
          max by (route) (understudy_off_primary) == 1
            and sum by (route) (rate(understudy_requests_total[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.route }} has been off its primary for over 15 minutes.'
          runbook: docs/alerts.md#understudyprimarylost

      - alert: UnderstudyTargetDegraded
        expr: max by (route, provider, model) (understudy_degraded) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.provider }}/{{ $labels.model }} has been degraded on {{ $labels.route }} for over 15 minutes.'
          runbook: docs/alerts.md#understudytargetdegraded

      - alert: UnderstudyIdleProbeFailed
        expr: max by (route, provider, model) (understudy_idle_probe_failed) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.provider }}/{{ $labels.model }} failed its idle probe on {{ $labels.route }}.'
          runbook: docs/alerts.md#understudyidleprobefailed

      # A dead key's cooldown lapses and begins again, and the alert must hold across the gap.
      - alert: UnderstudyKeyDead
        expr: |
          max by (provider, reason) (max_over_time(understudy_keys_resting{reason=~"auth|billing|forbidden"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.provider }} refuses {{ $value }} of its keys: {{ $labels.reason }}.'
          runbook: docs/alerts.md#understudykeydead

      - alert: UnderstudyNoReadyKey
        expr: min by (provider, model) (understudy_keys_ready) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Every key of {{ $labels.provider }} is in cooldown for {{ $labels.model }}.'
          runbook: docs/alerts.md#understudynoreadykey

      # The first half is what all replicas were billed. The second is what one has counted, reservations included.
      - alert: UnderstudyTokensNearLimit
        expr: |
          60 * sum by (provider) (rate(understudy_tokens_total[5m]))
            / max by (provider) (understudy_provider_limit{limit="tpm"}) > 0.8
          or
          max by (provider) (understudy_provider_limit_used{limit="tpm"} / understudy_provider_limit) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.provider }} is at {{ $value | humanizePercentage }} of its tokens a minute.'
          runbook: docs/alerts.md#understudytokensnearlimit

      - alert: UnderstudyDrillLeftOn
        expr: sum by (route, provider) (rate(understudy_injected_failures_total[15m])) > 0
        for: 2h
        labels: { severity: info }
        annotations:
          summary: 'A drill has been failing calls to {{ $labels.provider }} on {{ $labels.route }} for over two hours.'
          runbook: docs/alerts.md#understudydrilllefton

  - name: understudy-spend
    rules:
      - record: understudy:cost_usd:increase1h
        expr: sum(increase(understudy_cost_usd_total[1h]))

      - alert: UnderstudyBudgetNearlySpent
        expr: max by (client) (understudy_budget_spent_usd / understudy_budget_usd) > 0.9
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.client }} has spent {{ $value | humanizePercentage }} of its budget.'
          runbook: docs/alerts.md#understudybudgetnearlyspent

      # There is no usual rate until there is a day to judge by.
      - alert: UnderstudySpendSurge
        expr: |
          understudy:cost_usd:increase1h > 1
            and understudy:cost_usd:increase1h > 5 * avg_over_time(understudy:cost_usd:increase1h[7d] offset 1h)
            and present_over_time(understudy:cost_usd:increase1h[6d] offset 1d)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The last hour cost ${{ $value | printf "%.2f" }}, over five times the usual.'
          runbook: docs/alerts.md#understudyspendsurge

  - name: understudy-itself
    rules:
      - alert: UnderstudyRedisDown
        expr: understudy_redis_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot reach Redis, and is going on alone.'
          runbook: docs/alerts.md#understudyredisdown

      - alert: UnderstudyReloadRefused
        expr: understudy_reload_refused == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} refused its new config, and still runs the old one.'
          runbook: docs/alerts.md#understudyreloadrefused

      - alert: UnderstudyReplicasDiffer
        expr: count(count by (version, config_hash) (understudy_build_info)) > 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The replicas run {{ $value }} different versions or configs.'
          runbook: docs/alerts.md#understudyreplicasdiffer

      - alert: UnderstudyLedgerFailing
        expr: rate(understudy_ledger_errors_total[2m]) > 0 or rate(understudy_ledger_dropped_rows_total[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot write its ledger.'
          runbook: docs/alerts.md#understudyledgerfailing

      - alert: UnderstudyInternalErrors
        expr: increase(understudy_internal_errors_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has hit a bug of its own.'
          runbook: docs/alerts.md#understudyinternalerrors
