# These span more than a day, so they take longer steps than rules.test.yaml. A value is 30 minutes.
rule_files: [rules.yaml]
evaluation_interval: 30m

tests:
  - name: after 30 hours at $2 an hour, ten times that, but not three times
    interval: 30m
    input_series:
      - { series: 'understudy_cost_usd_total{client="web"}', values: 0+1x60 63+3x3 82+10x3 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySpendSurge", alertstate="firing"})
        eval_time: 30h
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySpendSurge", alertstate="firing"})
        eval_time: 32h
        exp_samples: []
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySpendSurge", alertstate="firing"})
        eval_time: 33h30m
        exp_samples:
          - { labels: '{severity="warning"}', value: 1 }

  - name: not a rise on the first day
    interval: 30m
    input_series:
      - { series: 'understudy_cost_usd_total{client="web"}', values: 0+1x10 60+50x3 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySpendSurge", alertstate="firing"})
        eval_time: 6h30m
        exp_samples: []

  - name: not a rise to under a dollar an hour
    interval: 30m
    input_series:
      - { series: 'understudy_cost_usd_total{client="web"}', values: 0+0.001x60 0.4+0.4x3 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate) (ALERTS{alertname="UnderstudySpendSurge", alertstate="firing"})
        eval_time: 31h30m
        exp_samples: []
